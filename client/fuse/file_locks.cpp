#include "keyhole/client/fuse/file_locks.hpp"

#include <csignal>

#include "keyhole/client/session.hpp"

namespace keyhole::fuse {
namespace {

// FUSE names the process that locks, but the thread that reads or writes. Signal 0 is not sent.
bool is_thread_of(pid_t process, pid_t thread) noexcept {
  return process != 0 && (thread == process || ::tgkill(process, thread, 0) == 0 || errno == EPERM);
}

}  // namespace

FileLocks::HolderPointer FileLocks::find(LockerId id) const {
  const auto found = std::ranges::find(holders_, id, &Holder::id);
  return found != holders_.end() ? *found : nullptr;
}

FileLocks::HolderPointer FileLocks::find_or_add(LockerId id, const File& opener) {
  if (HolderPointer found = find(id)) return found;
  return holders_.emplace_back(
      std::make_shared<Holder>(Holder{id, std::make_shared<const File>(opener.as_lock_owner())}));
}

std::vector<FileLocks::HolderPointer> FileLocks::through(std::uint64_t handle) const {
  std::vector<HolderPointer> found;
  std::ranges::copy_if(holders_, std::back_inserter(found),
                       [&](const HolderPointer& holder) { return holder->handle == handle; });
  return found;
}

void FileLocks::remove(const HolderPointer& holder) {
  holders_.remove(holder);
  freed.notify();
}

std::optional<FileLocks::Conflict> FileLocks::conflict_with(LockerId asker,
                                                            const RangeLock& wanted) const {
  for (const HolderPointer& holder : holders_) {
    if (holder->id.kind != asker.kind || holder->id == asker) continue;
    if (const RangeLock* const held = holder->ranges.conflict_with(wanted))
      return {{holder.get(), *held}};
  }
  return std::nullopt;
}

bool FileLocks::guards_cache_of(ByteRange range) const {
  return std::ranges::any_of(holders_, [&](const HolderPointer& holder) {
    return !holder->file->has_lost_locks() && holder->cached.covers(range);
  });
}

std::shared_ptr<const File> FileLocks::authority_for(const std::shared_ptr<const File>& opener,
                                                     std::uint64_t handle,
                                                     std::optional<pid_t> thread) const {
  std::shared_ptr<const File> found = opener;
  for (const HolderPointer& holder : holders_) {
    if (holder->ranges.empty() ||
        (holder->handle != handle && thread && !is_thread_of(holder->process, *thread)))
      continue;
    if (holder->file->has_lost_locks()) return holder->file;
    if (std::ranges::equal(client::Session::credential_of(*holder->file),
                           client::Session::credential_of(*opener)))
      found = holder->file;
  }
  return found;
}

}  // namespace keyhole::fuse
