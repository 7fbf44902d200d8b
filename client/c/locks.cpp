// The C API: locks.

#include "keyhole/client/c/handles.hpp"

using namespace keyhole;
using namespace keyhole::client;

namespace {

RangeLock lock_of(const keyhole_lock& lock) {
  if (lock.type > KEYHOLE_EXCLUSIVE_LOCK || (lock.flags & ~unsigned{KEYHOLE_WAIT}) != 0)
    throw_if(explain(errno_error(EINVAL), "a lock has an unknown type or flag"));
  if (lock.length > UINT64_MAX - lock.offset) throw_if(errno_error(EOVERFLOW));
  return {{lock.offset, lock.length == 0 ? UINT64_MAX : lock.offset + lock.length - 1},
          lock.type == KEYHOLE_EXCLUSIVE_LOCK ? LockMode::exclusive : LockMode::shared};
}

const File& as_owner(keyhole_file& file) {
  if (!file.file.has_lock_owner()) {
    file.is_closed = std::make_shared<std::atomic<bool>>(false);
    file.file = file.file.as_lock_owner();
  }
  return file.file;
}

io::Task<> require_granted(io::Task<bool> trying) {
  const bool is_granted = co_await std::move(trying);
  if (!is_granted)
    throw_if(explain(errno_error(EAGAIN), "another owner has a lock that is in the way"));
}

// As with fcntl(2): nobody could give up a lock that is granted after its file has been closed.
io::Task<> lock_while_open(Session& session, File owner, RangeLock wanted, bool waits,
                           std::shared_ptr<const std::atomic<bool>> is_closed) {
  io::Task<> locking =
      waits ? session.lock(owner, wanted) : require_granted(session.try_lock(owner, wanted));
  co_await std::move(locking);
  if (!*is_closed) co_return;
  co_await session.release_locks(owner);
  throw_if(explain(errno_error(EBADF), "the file was closed before its lock was granted"));
}

}  // namespace

io::Task<> client::start_locking(keyhole_file& file, const keyhole_lock& lock) {
  const RangeLock wanted = lock_of(lock);
  Session& session = file.client.session;
  session.require_own_process();
  const File& owner = as_owner(file);
  if (lock.type == KEYHOLE_UNLOCK) return session.unlock(owner, wanted.range);
  return lock_while_open(session, owner, wanted, (lock.flags & KEYHOLE_WAIT) != 0, file.is_closed);
}

int keyhole_set_lock(keyhole_file* file, const keyhole_lock* lock) {
  return for_c([&] {
    require_given(file, lock);
    file->client.run(start_locking(*file, *lock));
  });
}

int keyhole_test_lock(keyhole_file* file, keyhole_lock* lock) {
  return for_c([&] {
    require_given(file, lock);
    const std::optional<RangeLock> found =
        file->client.run(file->client.session.test_lock(as_owner(*file), lock_of(*lock)));
    lock->type = !found                            ? KEYHOLE_UNLOCK
                 : found->mode == LockMode::shared ? KEYHOLE_SHARED_LOCK
                                                   : KEYHOLE_EXCLUSIVE_LOCK;
    if (!found) return;
    const auto [first, last] = found->range;
    lock->offset = first;
    lock->length = last == UINT64_MAX ? 0 : last - first + 1;
  });
}
