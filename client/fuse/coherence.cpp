// Keeps the kernel's cache of a file in step with other clients, where a lock changes hands.

#include <fcntl.h>
#include <unistd.h>

#include "keyhole/client/core/names.hpp"
#include "keyhole/client/fuse/operations.hpp"

namespace keyhole::fuse {
namespace {

bool may_be_mapped_for_writing(const FileSystem& system, const Inode& inode) {
  return std::ranges::any_of(system.files, [&](const auto& entry) {
    return entry.second->inode.get() == &inode && (entry.second->flags & O_ACCMODE) == O_RDWR;
  });
}

// The kernel writes a mapping's dirty pages as it drops them.
io::Task<> drop_pages(FileSystem& system, const Inode& inode) {
  system.notifier.drop_pages(inode.number);
  return system.notifier.until_delivered(system.notifier.latest());
}

io::Task<> store_last_byte(FileSystem& system, Inode& inode, File file, std::uint64_t size) {
  FileByte last{size - 1};
  // An older kernel would take such a page for whole, without clearing the rest of it.
  if (!system.may_store_pages && last.offset % static_cast<std::uint64_t>(::getpagesize()) == 0)
    co_return;
  const Extent memory(&last.value, 1);
  const std::size_t count = co_await system.session.read(file, last.offset, memory);
  if (count == 0 || inode.unconfirmed_size < size) co_return;
  if (inode.unconfirmed_size == size) inode.unconfirmed_size.reset();
  system.notifier.extend(inode.number, last);
}

io::Task<> revalidate(FileSystem& system, Inode& inode, File file) {
  system.inodes.doubt(inode);
  const std::uint64_t doubted_version = inode.version;
  co_await drop_pages(system, inode);
  inode.dropped_version = std::max(inode.dropped_version, doubted_version);
  if (!system.session.has_locks()) co_return;
  co_await refresh(system, inode, file);
  co_await confirm_size(system, inode, file);
}

}  // namespace

io::Task<> write_back_with_mappings(FileSystem& system, Inode& inode) {
  if (may_be_mapped_for_writing(system, inode)) co_await drop_pages(system, inode);
  co_await write_back(system, inode);
}

// The kernel ignores the answer to a GETATTR if another program's lock or write overtakes it, and
// then reads and seeks by its old size. The only notice that sets the size is one that stores data.
io::Task<> confirm_size(FileSystem& system, Inode& inode, File file) {
  try {
    if (inode.unconfirmed_size)
      co_await store_last_byte(system, inode, file, *inode.unconfirmed_size);
  } catch (const std::system_error& failure) {
    // The caller may have no right to read.
    if (client::outcome_is_unknown(failure.code())) throw;
  }
  // Another caller may have posted the notice.
  co_await system.notifier.until_delivered(system.notifier.latest());
}

io::Task<> revalidate_under_lock(FileSystem& system, Inode& inode, FileLocks::Holder& holder,
                                 ByteRange range) {
  FileLocks& locks = *inode.locks;
  const UnderWay::Entry turn(locks.revalidations);
  const std::uint64_t unlocks_before = holder.unlocks;
  bool is_needless = false;
  try {
    co_await turn.until_first(system.waiters);
    // A notice would overtake the GETATTR by which an earlier sharer learns of a truncation.
    if (system.session.has_locks() && locks.guards_cache_of(range)) {
      co_await refresh(system, inode, *holder.file);
      is_needless = inode.is_current && inode.version == locks.revalidated_version;
    }
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): it is needed then
  }
  try {
    if (!is_needless) co_await revalidate(system, inode, *holder.file);
  } catch (const std::system_error&) {
    co_return;  // the file's next use asks the server again
  }
  locks.revalidated_version = inode.version;
  // Another of its threads may have unlocked meanwhile.
  if (holder.unlocks == unlocks_before) holder.cached = holder.cached.with(range, LockMode::shared);
}

}  // namespace keyhole::fuse
