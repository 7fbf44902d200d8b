#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/server/vfs/os/file_key.hpp"

namespace keyhole::server {

/// Where files were last seen, in a file that the servers of one export share. A server that is
/// given a handle which another has issued can then find the file without walking the tree. It is a
/// hash table that takes no lock and is never synced, since every hint is checked. Thread-safe.
class PathHints {
 public:
  /// If `table` is missing or cannot be opened, there are no hints.
  explicit PathHints(const std::optional<std::filesystem::path>& table);

  explicit operator bool() const noexcept { return static_cast<bool>(table_); }
  /// `path` is from the export's root.
  void note(FileId file, std::string_view path) const noexcept;
  std::optional<std::string> find(FileId file) const;

 private:
  io::FileDescriptor table_;
};

}  // namespace keyhole::server
