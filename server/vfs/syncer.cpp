#include "keyhole/server/vfs/syncer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "keyhole/rpcrdma/io/os/random.hpp"
#include "keyhole/server/vfs/fs_error.hpp"

namespace keyhole::server {

Syncer::Watch::Watch(Syncer& syncer, FileId file) : syncer_(syncer), file_(file) {
  const std::scoped_lock lock(syncer_.mutex_);
  syncer_.watches_.push_back(*this);
}

Syncer::Watch::~Watch() {
  const std::scoped_lock lock(syncer_.mutex_);
  syncer_.watches_.erase(syncer_.watches_.iterator_to(*this));
}

void Syncer::Watch::sync(int descriptor, SyncScope scope) {
  std::unique_lock lock(syncer_.mutex_);
  running_sync_ = ++syncer_.syncs_;
  lock.unlock();
  const bool data_only = scope == SyncScope::data;
  const int failure = (data_only ? ::fdatasync(descriptor) : ::fsync(descriptor)) == 0 ? 0 : errno;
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
}

Syncer::Syncer(int root) : root_(root), first_verifier_(io::random_value<std::uint64_t>()) {}

void Syncer::sync(const Node& node) {
  if (node.is_regular() || node.is_directory()) {
    const io::FileDescriptor opened(::open(node.self().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (opened) return Watch(*this, node.id()).sync(opened.get(), SyncScope::file);
  }
  // syncfs() is the only way to sync what cannot be opened.
  if (::syncfs(root_) != 0) throw FsError(errno, "a sync failed");
}

}  // namespace keyhole::server
