#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "keyhole/server/vfs/os/file_key.hpp"
#include "keyhole/server/vfs/util/bounded_map.hpp"

namespace keyhole::server {

/// Records who created the files that an unprivileged server could not chown to their creators. It
/// keeps at least the latest 250,000, in a journal, so that clients keep an owner's rights after a
/// restart. Thread-safe.
class Creators {
 public:
  /// Without a journal the records last as long as this object. Throws std::system_error.
  explicit Creators(std::optional<std::filesystem::path> journal);

  std::optional<std::uint32_t> find(FileId file);
  /// Durably. Throws FsError.
  void add(FileId file, std::uint32_t uid);

 private:
  void load(const std::filesystem::path& path);
  void require_journal(bool succeeded) const;
  io::FileDescriptor open_journal() const;

  std::optional<std::filesystem::path> journal_;
  std::mutex mutex_;
  std::mutex journal_mutex_;
  BoundedMap<FileId, std::uint32_t, FileId::Hash> uids_{32U << 20U};
};

}  // namespace keyhole::server
