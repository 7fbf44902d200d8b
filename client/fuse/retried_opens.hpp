#pragma once

#include <unordered_map>

#include "keyhole/client/fuse/inodes.hpp"

namespace keyhole::fuse {

struct FileSystem;

/// The opens that have failed with ESTALE, by thread. The kernel retries only once, so the file
/// that the retry's lookup finds counts as open from then on, and a removal through this mount
/// cannot take it away.
class RetriedOpens : NonMovable {
 public:
  /// Beyond this many, a retry goes without that protection.
  static constexpr std::size_t limit = 1024;

  RetriedOpens(FileSystem& system, Clock& clock);

  /// If the retry does not come, it is forgotten after a few seconds.
  void expect(pid_t thread, fuse_ino_t refused);
  bool expects(pid_t thread) const { return retries_.contains(thread); }
  /// If `inode` is null, the name is absent, so the retry creates the file or fails.
  void note_found(pid_t thread, const std::shared_ptr<Inode>& inode);
  /// At an open: returns whether it is the retry, whose lookup has just found `inode`. One by
  /// a link in /proc makes no lookup.
  bool end(pid_t thread, const std::shared_ptr<Inode>& inode);
  void end_all() { end_expired(TimePoint::max()); }

 private:
  struct Retry {
    TimePoint expiry;
    fuse_ino_t refused = 0;
    std::shared_ptr<Inode> found{};
  };

  void end_expired(TimePoint time);

  FileSystem& system_;
  Clock& clock_;
  std::unordered_map<pid_t, Retry> retries_;
  Timer sweep_;
};

}  // namespace keyhole::fuse
