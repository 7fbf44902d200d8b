#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "keyhole/server/handles.hpp"

namespace keyhole::server {

/// Where each file that a client has been given a handle for was last seen. It is only a guide:
/// what is found there must still be checked to be that file. Thread-safe.
class FileIndex {
 public:
  explicit FileIndex(FileId root) : root_(root) {}

  void remember(FileId file, FileId parent, std::string_view name);
  /// Unless the file has since been seen under another name.
  void forget(FileId file, FileId parent, std::string_view name);

  /// From the root, which is ".".
  std::optional<std::string> path_of(FileId file) const;
  /// The root is its own parent.
  std::optional<FileId> parent_of(FileId file) const;

 private:
  struct Link {
    FileId parent;
    std::string name;
  };

  FileId root_;
  mutable std::mutex mutex_;
  std::unordered_map<FileId, Link, FileId::Hash> links_;
};

}  // namespace keyhole::server
