#include "keyhole/server/vfs/shared_syncs.hpp"

#include <utility>

namespace keyhole::server {

// The first caller to want a round runs it.
bool SharedSyncs::share(Subject subject, const std::function<bool()>& sync) {
  std::unique_lock lock(mutex_);
  const auto [entry, is_idle] = next_rounds_.try_emplace(subject);
  std::shared_ptr<Round>& next = entry->second;
  const bool leads = next == nullptr;
  const std::shared_ptr<Round> ours = leads ? std::make_shared<Round>() : next;
  if (leads && !is_idle) {
    next = ours;
    ours->may_start.wait(lock, [&] { return next != ours; });
  }
  if (leads) {
    lock.unlock();
    bool result = false;
    try {
      result = sync();
    } catch (...) {
      ours->failure = std::current_exception();
    }
    lock.lock();
    ours->result = result;
    const std::shared_ptr<Round> following = std::exchange(next, nullptr);
    if (!following) next_rounds_.erase(entry);
    lock.unlock();
    if (following) following->may_start.notify_one();
    ours->ended.notify_all();
  } else {
    ours->ended.wait(lock, [&] { return ours->result.has_value(); });
  }
  if (ours->failure) std::rethrow_exception(ours->failure);
  return ours->result == true;
}

}  // namespace keyhole::server
