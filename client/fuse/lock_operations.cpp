// Locks. Those of this mount's programs meet here first, and by version 4 then on the server. As in
// Linux's client, taking one drops what is cached of the file, and giving one up writes that back.

#include <fcntl.h>
#include <sys/file.h>

#include "keyhole/client/fuse/operations.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"

namespace keyhole::fuse {
namespace {

using HolderPointer = FileLocks::HolderPointer;

// As in Linux, a longer cycle of waiters is not noticed.
constexpr int longest_deadlock = 10;

RangeLock lock_of(const struct flock& given) noexcept {
  const auto first = static_cast<std::uint64_t>(given.l_start);
  return {
      {first, given.l_len == 0 ? UINT64_MAX : first + static_cast<std::uint64_t>(given.l_len) - 1},
      given.l_type == F_WRLCK ? LockMode::exclusive : LockMode::shared};
}

struct flock flock_of(const RangeLock& lock, pid_t process) noexcept {
  const auto [first, last] = lock.range;
  return {.l_type = static_cast<short>(lock.mode == LockMode::exclusive ? F_WRLCK : F_RDLCK),
          .l_whence = SEEK_SET,
          .l_start = static_cast<off_t>(std::min<std::uint64_t>(first, INT64_MAX)),
          .l_len = last >= INT64_MAX ? 0 : static_cast<off_t>(last - first + 1),
          .l_pid = process};
}

// Mappings can be written back only by dropping all pages, which readers' locks must not do to each
// other.
io::Task<> flush_for_others(FileSystem& system, Inode& inode, const FileLocks::Holder& holder) {
  if (holder.ranges.empty()) co_return;
  const bool is_writer = holder.ranges.conflict_with({.mode = LockMode::shared}) != nullptr;
  io::Task<> writing =
      is_writer ? write_back_with_mappings(system, inode) : write_back(system, inode);
  co_await std::move(writing);
}

io::Task<> unlock(FileSystem& system, Inode& inode, HolderPointer holder, ByteRange range) {
  co_await flush_for_others(system, inode, *holder);
  holder->note_unlock(range);
  std::exception_ptr failure;
  try {
    if (system.session.has_locks()) co_await system.session.unlock(*holder->file, range);
  } catch (const std::system_error&) {
    failure = std::current_exception();
  }
  holder->ranges = holder->ranges.with(range, std::nullopt);
  inode.locks->freed.notify();
  if (failure) std::rethrow_exception(failure);
}

io::Task<> remove_holder(FileSystem& system, std::shared_ptr<Inode> inode, HolderPointer holder) {
  const UnderWay::Entry closing(system.closings);
  const UnderWay::Entry releasing(inode->locks->releases);
  try {
    co_await flush_for_others(system, *inode, *holder);
    holder->note_unlock({});
    co_await system.session.release_locks(*holder->file);
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the session goes on trying
  }
  inode->locks->remove(holder);
}

// Lists a locker as waiting while it lives.
class Blocked : NonMovable {
 public:
  Blocked(FileSystem& system, LockerId waiter, LockWait wait)
      : waits_(system.lock_waits), entry_(waits_.emplace(waiter, wait)) {}
  ~Blocked() { waits_.erase(entry_); }

  // A waiter stays listed for a moment after its lock has become free.
  bool is_deadlocked() const {
    auto wait = entry_;
    for (int step = 0; step < longest_deadlock && wait != waits_.end(); ++step) {
      const auto conflict = wait->second.locks->conflict_with(wait->first, wait->second.wanted);
      if (!conflict || wait->first.kind != LockerId::Kind::fcntl) break;
      if (conflict->holder->id == entry_->first) return true;
      wait = waits_.find(conflict->holder->id);
    }
    return false;
  }

 private:
  std::multimap<LockerId, LockWait>& waits_;
  std::multimap<LockerId, LockWait>::iterator entry_;
};

io::Task<> await_others_here(FileSystem& system, FileLocks& locks, const LockRequest& asked,
                             RangeLock wanted) {
  while (const auto conflict = locks.conflict_with(asked.locker, wanted)) {
    if (!asked.waits) throw_if(errno_error(EAGAIN));
    const LockerId holder = conflict->holder->id;
    const Blocked blocked(system, asked.locker, {&locks, wanted});
    if (blocked.is_deadlocked()) throw_if(errno_error(EDEADLK));
    const auto has_given_way = [&] {
      const auto now = locks.conflict_with(asked.locker, wanted);
      return !now || now->holder->id != holder;
    };
    co_await system.waiters.until(locks.freed, has_given_way);
  }
}

io::Task<> take_on_server(const Request& request, const File& owner, const LockRequest& asked,
                          RangeLock wanted) {
  client::Session& session = request.session;
  bool is_granted = true;
  try {
    if (asked.waits) {
      // A program here may take a part of the range meanwhile, and then close a cycle.
      const Blocked blocked(request.system, asked.locker, {request.inode->locks.get(), wanted});
      co_await session.lock(owner, wanted);
    } else {
      is_granted = co_await session.try_lock(owner, wanted);
    }
  } catch (const std::system_error& failure) {
    // EACCES would say that another has the lock.
    if (failure.code() != std::errc::permission_denied &&
        failure.code() != std::errc::read_only_file_system)
      throw;
    const bool is_read_only =
        (request.system.files.at(asked.handle)->flags & O_ACCMODE) == O_RDONLY;
    throw std::system_error(
        errno_error(is_read_only && wanted.mode == LockMode::exclusive ? EBADF : ENOLCK));
  }
  if (!is_granted) throw_if(errno_error(EAGAIN));
}

io::Task<> take(const Request& request, const LockRequest& asked) {
  FileSystem& system = request.system;
  Inode& inode = *request.inode;
  const RangeLock wanted = lock_of(asked.range);
  const bool is_remote = request.session.has_locks();
  if (!is_remote && !std::exchange(system.has_told_of_local_locks, true)) {
    system.log(inode,
               "NFS version 3 has no locks, so they hold only among the programs on this mount");
  }
  // The kernel reports the last close of an open file only after close(2) has returned.
  co_await inode.locks->releases.until_ended(system.waiters);
  bool may_wait = asked.waits;
  if (const HolderPointer holder = inode.locks->find(asked.locker);
      holder && !holder->ranges.empty()) {
    // flock(2) lets go before it waits for the other mode, which is why it cannot deadlock.
    if (asked.locker.kind == LockerId::Kind::flock &&
        holder->ranges.locks().front().mode != wanted.mode) {
      co_await unlock(system, inode, holder, wanted.range);
    } else if (wanted.mode == LockMode::shared) {
      co_await flush_for_others(system, inode, *holder);
      // A signal must not end a mere downgrade, since that cannot always be taken back.
      may_wait = may_wait && !holder->ranges.covers(wanted.range);
    }
  }
  co_await write_back(system, inode);
  request.running.ends_at_any_signal = request.running.ends_with_mount = may_wait;
  HolderPointer holder;
  // Another of its threads may close the file meanwhile, which ends the holder.
  do {
    if (holder) co_await request.session.release_locks(*holder->file);
    co_await await_others_here(system, *inode.locks, asked, wanted);
    holder = inode.locks->find_or_add(asked.locker, *system.files.at(asked.handle)->file);
    if (holder->ranges.empty()) holder->handle = asked.handle;
    if (is_remote) co_await take_on_server(request, *holder->file, asked, wanted);
  } while (inode.locks->find(asked.locker) != holder);
  request.running.ends_at_any_signal = false;
  holder->handle = asked.handle;
  // libfuse leaves the process out of a flock().
  holder->process = asked.locker.kind == LockerId::Kind::flock
                        ? process_of_thread(request.caller().pid)
                        : asked.range.l_pid;
  holder->ranges = holder->ranges.with(wanted.range, wanted.mode);
  inode.locks->freed.notify();
  co_await revalidate_under_lock(system, inode, *holder, wanted.range);
}

}  // namespace

LockRequest LockRequest::of_flock(const fuse_file_info& info, int operation) noexcept {
  const int type = (operation & LOCK_EX) != 0   ? F_WRLCK
                   : (operation & LOCK_SH) != 0 ? F_RDLCK
                                                : F_UNLCK;
  return {{LockerId::Kind::flock, info.lock_owner},
          info.fh,
          {.l_type = static_cast<short>(type)},
          (operation & LOCK_NB) == 0};
}

io::Task<> set_lock(Request request, LockRequest asked) {
  Inode& inode = *request.inode;
  if (!inode.locks) inode.locks = std::make_shared<FileLocks>();
  if (asked.range.l_type != F_UNLCK) {
    co_await take(request, asked);
  } else if (const HolderPointer holder = inode.locks->find(asked.locker)) {
    co_await unlock(request.system, inode, holder, lock_of(asked.range).range);
  }
  request.reply_done();
}

// A holder on another machine has no process here.
io::Task<> test_lock(Request request, LockRequest asked) {
  const std::shared_ptr<FileLocks> locks = request.inode->locks;
  if (locks) co_await locks->releases.until_ended(request.system.waiters);
  const RangeLock wanted = lock_of(asked.range);
  struct flock found{.l_type = F_UNLCK};
  if (const auto conflict = locks ? locks->conflict_with(asked.locker, wanted) : std::nullopt) {
    found = flock_of(conflict->lock, conflict->holder->process);
  } else if (request.session.has_locks()) {
    const HolderPointer holder = locks ? locks->find(asked.locker) : nullptr;
    const File owner = holder ? *holder->file : request.file(asked.handle).as_lock_owner();
    const std::optional<RangeLock> remote = co_await request.session.test_lock(owner, wanted);
    if (remote) found = flock_of(*remote, 0);
  }
  fuse_reply_lock(request.native, &found);
}

io::Task<> release_locks_of(FileSystem& system, std::shared_ptr<Inode> inode, LockerId locker) {
  const HolderPointer holder = inode->locks->find(locker);
  if (!holder) co_return;
  const bool has_locks = !holder->ranges.empty();
  io::detach(remove_holder(system, inode, holder));
  if (has_locks) co_await inode->locks->releases.until_ended(system.waiters);
}

void release_locks_through(FileSystem& system, const std::shared_ptr<Inode>& inode,
                           std::uint64_t handle) {
  for (HolderPointer& holder : inode->locks->through(handle))
    io::detach(remove_holder(system, inode, std::move(holder)));
}

void on_locks_lost(FileSystem& system, const File& file) {
  const std::shared_ptr<Inode> inode = system.inodes.find(file);
  if (!inode) return;
  system.log(*inode, "a lock is lost, so its holder's reads and writes fail until it unlocks");
  system.inodes.doubt(*inode);
  system.notifier.drop_pages(inode->number);
}

}  // namespace keyhole::fuse
