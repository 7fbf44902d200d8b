#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "keyhole/server/vfs/node.hpp"
#include "keyhole/server/vfs/util/hashing.hpp"

namespace keyhole::server {

/// The entries of a directory that follow a cookie. Its functions throw FsError.
class Listing {
 public:
  struct Entry {
    std::uint64_t file_id = 0;
    std::string_view name;
    std::uint64_t cookie = 0;  ///< resumes the listing after this entry
  };

  virtual ~Listing() = default;
  /// The entry's name is valid until the next call.
  virtual std::optional<Entry> next() = 0;
};

/// Lists directories with cookies that stay valid while a directory changes, and across restarts. A
/// cookie is the file system's own offset if that is stable. Otherwise it is a hash of the name,
/// and the directory is read whole and sorted by hash. Thread-safe.
class Lister {
 public:
  Lister(const FileSystem& system, const HashKey& key)
      : stable_offsets_(system.stable_offsets), key_(key) {}

  /// With the thread's current rights. Throws FsError.
  std::unique_ptr<Listing> open(const Node& directory, std::uint64_t cookie);

 private:
  struct Snapshot;
  class SortedListing;

  std::shared_ptr<const Snapshot> cached(const Node& directory);
  std::shared_ptr<const Snapshot> take_snapshot(const Node& directory, io::FileDescriptor opened);
  void keep(std::shared_ptr<const Snapshot> snapshot);
  std::uint64_t cookie_of(std::string_view name) const noexcept;

  bool stable_offsets_;
  HashKey key_;
  std::mutex mutex_;
  std::list<std::shared_ptr<const Snapshot>> snapshots_;  // the last used first
};

}  // namespace keyhole::server
