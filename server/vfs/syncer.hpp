#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include <boost/intrusive/list.hpp>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/server/vfs/node.hpp"

namespace keyhole::server {

/// What a sync makes durable: as fdatasync() does, or as fsync().
enum class SyncScope : std::uint8_t { data, file };

/// The write verifier. It changes whenever unstable writes may have been lost: at each start, and
/// when a sync fails.
enum class WriteVerifier : std::uint64_t {};

/// Makes a volume's files durable. The kernel reports a failed write-back to only one sync, though
/// any client's data may be lost, so this fails all the file's syncs in progress. Thread-safe.
class Syncer : NonMovable {
 public:
  /// Records every failed sync of one file during its lifetime, so make it before the write.
  class Watch : keyhole::NonMovable, public boost::intrusive::list_base_hook<> {
   public:
    Watch(Syncer& syncer, FileId file);
    ~Watch();

    /// Throws FsError if this sync fails, or any other has.
    void sync(int descriptor, SyncScope scope);

   private:
    Syncer& syncer_;
    FileId file_;
    std::uint64_t running_sync_ = 0;  // its number, or 0
    int failure_ = 0;
  };

  /// `root` is open on the export, and outlives this.
  explicit Syncer(int root);

  /// Of any kind of file. Throws FsError.
  void sync(const Node& node);

  WriteVerifier write_verifier() const noexcept {
    return WriteVerifier{first_verifier_ + failures_};
  }
  void note_failure() noexcept { ++failures_; }
  std::uint64_t failures() const noexcept { return failures_; }

 private:
  int root_;
  std::uint64_t first_verifier_;
  std::atomic<std::uint64_t> failures_ = 0;
  std::mutex mutex_;
  std::condition_variable sync_ended_;
  std::uint64_t syncs_ = 0;
  boost::intrusive::list<Watch> watches_;
};

}  // namespace keyhole::server
