#include "keyhole/client/fuse/retried_opens.hpp"

#include "keyhole/client/fuse/operations.hpp"

namespace keyhole::fuse {
namespace {

constexpr Duration time_to_retry = std::chrono::seconds(2);

}  // namespace

RetriedOpens::RetriedOpens(FileSystem& system, Clock& clock)
    : system_(system), clock_(clock), sweep_(clock, [this] { end_expired(clock_.now()); }) {}

void RetriedOpens::expect(pid_t thread, fuse_ino_t refused) {
  if (retries_.size() == limit && !expects(thread)) return;
  Retry& retry = retries_[thread];
  retry.expiry = clock_.now() + time_to_retry;
  retry.refused = refused;
  if (!sweep_.running()) sweep_.expire_after(time_to_retry);
}

void RetriedOpens::note_found(pid_t thread, const std::shared_ptr<Inode>& inode) {
  if (!inode) {
    end(thread, inode);
    return;
  }
  const auto retry = retries_.find(thread);
  if (retry == retries_.end() || inode->attributes.type != FileType::regular) return;
  count_open(system_, *inode);
  if (auto earlier = std::exchange(retry->second.found, inode))
    count_close(system_, std::move(earlier));
}

bool RetriedOpens::end(pid_t thread, const std::shared_ptr<Inode>& inode) {
  const auto retry = retries_.extract(thread);
  if (!retry) return false;
  if (!retry.mapped().found) return inode && inode->number == retry.mapped().refused;
  count_close(system_, retry.mapped().found);
  return retry.mapped().found == inode;
}

void RetriedOpens::end_expired(TimePoint time) {
  std::erase_if(retries_, [&](const auto& entry) {
    const Retry& retry = entry.second;
    if (retry.expiry <= time && retry.found) count_close(system_, retry.found);
    return retry.expiry <= time;
  });
  if (!retries_.empty()) sweep_.expire_after(time_to_retry);
}

}  // namespace keyhole::fuse
