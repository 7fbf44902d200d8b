#pragma once

#include <list>

#include "keyhole/client/file.hpp"
#include "keyhole/client/fuse/under_way.hpp"
#include "keyhole/rpcrdma/locks/range_set.hpp"

namespace keyhole::fuse {

/// Whose a lock is, as the kernel names them: a process's for fcntl(), and otherwise an open
/// file's.
struct LockerId {
  enum class Kind : std::uint8_t { fcntl, flock };

  friend auto operator<=>(const LockerId&, const LockerId&) = default;

  Kind kind = Kind::fcntl;
  std::uint64_t owner = 0;
};

/// The locks that the programs on this mount have on one file. Those of different kinds do not meet
/// here, although they do on the server.
class FileLocks : NonMovable {
 public:
  struct Holder {
    /// Before the server is told, since another client may then write at once.
    void note_unlock(ByteRange range) {
      cached = cached.with(range, std::nullopt);
      ++unlocks;
    }

    LockerId id;
    std::shared_ptr<const File> file;  ///< with a lock-owner of its own
    std::uint64_t handle = 0;          ///< of the open file that it last locked through
    pid_t process = 0;
    RangeSet ranges{};
    RangeSet cached{};  ///< those of them that it has held ever since the cache was revalidated
    std::uint64_t unlocks = 0;
  };
  using HolderPointer = std::shared_ptr<Holder>;

  struct Conflict {
    const Holder* holder;
    RangeLock lock;
  };

  bool empty() const noexcept { return holders_.empty(); }
  /// Null if there is none.
  HolderPointer find(LockerId id) const;
  HolderPointer find_or_add(LockerId id, const File& opener);
  std::vector<HolderPointer> through(std::uint64_t handle) const;
  void remove(const HolderPointer& holder);

  std::optional<Conflict> conflict_with(LockerId asker, const RangeLock& wanted) const;
  /// Whether a lock here has kept other clients from `range` since the cache was revalidated.
  bool guards_cache_of(ByteRange range) const;
  /// What the I/O of `thread` through an open file runs under: an owner that has lost its locks, or
  /// else one that has some. Without a thread it is the write-back of a mapping, which may be
  /// anyone's.
  std::shared_ptr<const File> authority_for(const std::shared_ptr<const File>& opener,
                                            std::uint64_t handle,
                                            std::optional<pid_t> thread) const;

  /// Notified whenever a range may have become free.
  io::WaitQueue freed;
  UnderWay releases;  ///< by closes
  UnderWay revalidations;
  std::uint64_t revalidated_version = 0;  ///< the inode's, as the latest of those ended

 private:
  std::list<HolderPointer> holders_;
};

/// A lock that a program on this mount waits for.
struct LockWait {
  const FileLocks* locks;
  RangeLock wanted;
};

}  // namespace keyhole::fuse
