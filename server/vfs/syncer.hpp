#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include <boost/intrusive/list.hpp>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/server/vfs/node.hpp"
#include "keyhole/server/vfs/shared_syncs.hpp"

namespace keyhole::server {

/// What a sync makes durable: as fdatasync() does, or as fsync().
enum class SyncScope : std::uint8_t { data, file };

/// What a sync has made durable.
enum class Synced : std::uint8_t { only_the_file, file_system };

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

    /// Throws FsError if this sync fails, or any other has. While many files are being synced, it
    /// may share one sync of the whole file system with them.
    Synced sync(int descriptor, SyncScope scope);
    bool is_syncing_other_than(FileId file) const noexcept {
      return running_sync_ != 0 && file_ != file;
    }

   private:
    Syncer& syncer_;
    FileId file_;
    std::uint64_t running_sync_ = 0;  // its number, or 0
    int failure_ = 0;
  };

  /// `root` is open on the export. It and `system` outlive this.
  Syncer(int root, const FileSystem& system);

  /// Of any kind of file. Callers that arrive while a directory is being synced share its next
  /// sync. Throws FsError.
  void sync(const Node& node);
  /// A regular file or a directory, and then the directory that has a new name for it.
  void sync(const Node& node, const Node& parent);

  WriteVerifier write_verifier() const noexcept {
    return WriteVerifier{first_verifier_ + failures_};
  }
  void note_failure() noexcept { ++failures_; }
  std::uint64_t failures() const noexcept { return failures_; }

 private:
  Synced sync_alone(const Node& node);
  bool is_crowded(FileId file) const noexcept;
  bool sync_file_system() const;

  int root_;
  const FileSystem& system_;
  std::uint64_t first_verifier_;
  std::atomic<std::uint64_t> failures_ = 0;
  std::mutex mutex_;
  std::condition_variable sync_ended_;
  std::uint64_t syncs_ = 0;
  boost::intrusive::list<Watch> watches_;
  SharedSyncs shared_;
};

}  // namespace keyhole::server
