#include "keyhole/server/vfs/syncer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "keyhole/registration/memory.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"
#include "keyhole/server/vfs/fs_error.hpp"

namespace keyhole::server {
namespace {

constexpr std::ptrdiff_t files_in_a_crowd = 4;
// syncfs() also writes what nobody has asked for, so it is used only while that is little.
constexpr std::size_t most_dirty_bytes = 32 * MiB;

bool little_is_dirty() {
  std::ifstream memory("/proc/meminfo");
  std::size_t kibibytes = 0;
  for (std::string word; memory >> word;) {
    std::size_t more = 0;
    if ((word == "Dirty:" || word == "Writeback:") && memory >> more) kibibytes += more;
    if (word == "Writeback:") return kibibytes * KiB <= most_dirty_bytes;
  }
  return false;
}

}  // namespace

Syncer::Watch::Watch(Syncer& syncer, FileId file) : syncer_(syncer), file_(file) {
  const std::scoped_lock lock(syncer_.mutex_);
  syncer_.watches_.push_back(*this);
}

Syncer::Watch::~Watch() {
  const std::scoped_lock lock(syncer_.mutex_);
  syncer_.watches_.erase(syncer_.watches_.iterator_to(*this));
}

Synced Syncer::Watch::sync(int descriptor, SyncScope scope) {
  std::unique_lock lock(syncer_.mutex_);
  running_sync_ = ++syncer_.syncs_;
  const bool is_crowded = syncer_.is_crowded(file_);
  lock.unlock();
  int result = 0;
  const bool shared =
      is_crowded && syncer_.shared_.share({}, std::bind_front(&Syncer::sync_file_system, &syncer_));
  if (shared) {
    // This only collects an error of the file's own, from an earlier write-back.
    result = ::sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE);
  } else {
    result = scope == SyncScope::data ? ::fdatasync(descriptor) : ::fsync(descriptor);
  }
  const int failure = result == 0 ? 0 : errno;
  lock.lock();
  running_sync_ = 0;
  if (failure != 0) {
    ++syncer_.failures_;
    for (Watch& watch : syncer_.watches_) {
      if (watch.file_ == file_) watch.failure_ = failure;
    }
  }
  syncer_.sync_ended_.notify_all();

  // A concurrent sync of the file may have been given the error, and not have recorded it yet.
  const auto overlapped = [this, latest = syncer_.syncs_](const Watch& watch) {
    return watch.file_ == file_ && watch.running_sync_ != 0 && watch.running_sync_ <= latest;
  };
  syncer_.sync_ended_.wait(lock,
                           [&] { return std::ranges::none_of(syncer_.watches_, overlapped); });
  if (failure_ != 0) throw FsError(failure_, "a sync failed");
  return shared ? Synced::file_system : Synced::only_the_file;
}

Syncer::Syncer(int root, const FileSystem& system)
    : root_(root), system_(system), first_verifier_(io::random_value<std::uint64_t>()) {}

// The kernel's fsync() does nothing on tmpfs and ramfs, so their files are not opened for one.
void Syncer::sync(const Node& node) {
  if (system_.in_memory) return;
  if (!node.is_directory()) return static_cast<void>(sync_alone(node));
  shared_.share(node.id(), [&] {
    sync_alone(node);
    return true;
  });
}

void Syncer::sync(const Node& node, const Node& parent) {
  if (!system_.in_memory && sync_alone(node) != Synced::file_system) sync(parent);
}

bool Syncer::is_crowded(FileId file) const noexcept {
  return system_.syncs_as_a_whole && std::ranges::count_if(watches_, [&](const Watch& other) {
                                       return other.is_syncing_other_than(file);
                                     }) >= files_in_a_crowd;
}

// After a failure each file is synced by itself, which tells whose data is lost. The fsync() is for
// ext4 without a journal, whose syncfs() can write metadata after it has flushed the disk's cache.
bool Syncer::sync_file_system() const {
  return little_is_dirty() && ::syncfs(root_) == 0 && ::fsync(root_) == 0;
}

Synced Syncer::sync_alone(const Node& node) {
  if (node.is_regular() || node.is_directory()) {
    const io::FileDescriptor opened(::open(node.self().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (opened) return Watch(*this, node.id()).sync(opened.get(), SyncScope::file);
  }
  // syncfs() is the only way to sync what cannot be opened.
  if (::syncfs(root_) != 0) throw FsError(errno, "a sync failed");
  return Synced::only_the_file;
}

}  // namespace keyhole::server
