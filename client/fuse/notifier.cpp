#include "keyhole/client/fuse/notifier.hpp"

#include <algorithm>

namespace keyhole::fuse {

Notifier::Ticket Notifier::expire_names(fuse_ino_t directory, std::vector<std::string> names) {
  if (!names.empty()) post({directory, std::move(names)});
  return latest();
}

void Notifier::drop_pages(fuse_ino_t file) { post({file}); }

void Notifier::extend(fuse_ino_t file, FileByte last) { post({file, {}, last}); }

void Notifier::drop_attributes(fuse_ino_t inode) const {
  fuse_lowlevel_notify_inval_inode(kernel_, inode, -1, 0);
}

bool Notifier::store_pages(fuse_ino_t file, std::uint64_t offset, std::span<std::byte> data) const {
  fuse_bufvec pieces{.count = 1, .buf = {{.size = data.size(), .mem = data.data()}}};
  return fuse_lowlevel_notify_store(kernel_, file, static_cast<off_t>(offset), &pieces,
                                    FUSE_BUF_NO_SPLICE) == 0;
}

void Notifier::post(Notice notice) {
  const std::scoped_lock lock(mutex_);
  // Equal notices for a file merge, and whoever posts a new last byte waits. That bounds the queue.
  if (closed_ || (notice.names.empty() && std::ranges::count(notices_, notice) != 0)) return;
  notices_.push_back(std::move(notice));
  ++posted_;
  wanted_.notify_one();
}

void Notifier::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wanted_.wait(lock, stop, [this] { return !notices_.empty(); })) {
    const Notice notice = std::move(notices_.front());
    notices_.pop_front();
    lock.unlock();
    deliver(notice);
    loop_.post([this] {
      ++delivered_;
      deliveries_.notify();
    });
    lock.lock();
  }
}

// A failure means that the kernel has nothing to drop.
void Notifier::deliver(const Notice& notice) const {
  if (notice.names.empty()) fuse_lowlevel_notify_inval_inode(kernel_, notice.inode, 0, 0);
  // No page from before the growth may be there as the size rises, and the byte must not stay.
  if (std::optional<FileByte> last = notice.last_byte) {
    store_pages(notice.inode, last->offset, {&last->value, 1});
    fuse_lowlevel_notify_inval_inode(kernel_, notice.inode, static_cast<off_t>(last->offset), 1);
  }
  for (const std::string& name : notice.names) {
#if FUSE_VERSION < FUSE_MAKE_VERSION(3, 15)
    fuse_lowlevel_notify_expire_entry(kernel_, notice.inode, name.c_str(), name.size(),
                                      FUSE_LL_EXPIRE_ONLY);
#else
    fuse_lowlevel_notify_expire_entry(kernel_, notice.inode, name.c_str(), name.size());
#endif
  }
}

}  // namespace keyhole::fuse
