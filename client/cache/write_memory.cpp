#include "keyhole/client/cache/write_memory.hpp"

#include "keyhole/registration/pin_budget.hpp"

namespace keyhole::client {
namespace {

constexpr std::size_t slab_data = 3 * MiB;  // and the least room
// Smaller data is copied, so that a slow trickle of it keeps no slab from being reused.
constexpr std::size_t least_to_keep = 32 * KiB;
constexpr Duration longest_spare = std::chrono::seconds(10);

// Slabs that stayed pinned would leave a small pin budget no room for the rest.
bool may_stay_registered(const Session& session, std::size_t all_slabs) {
  const std::optional<rpc::ConnectionInfo> info = session.statistics().connection;
  return info && info->rdma &&
         (info->rdma->pinning != Pinning::pinned || pin_budget::available() >= 2 * all_slabs);
}

}  // namespace

struct WriteMemory::Slab {
  Pages pages;
  std::vector<RegisteredMemory> registrations;
};

WriteMemory::WriteMemory(Session& home, DataLoops& loops, std::size_t least_room)
    : home_(home),
      loops_(loops),
      budget_(home.resources().write_budget),
      least_room_(least_room),
      free_spare_(home.loop(), [this] { spare_.clear(); }) {}

WriteMemory::~WriteMemory() = default;

Extent WriteMemory::room() {
  if (const std::shared_ptr<Slab> kept = kept_.lock(); kept && filled_ <= slab_data)
    return kept->pages.bytes().subspan(filled_);
  kept_.reset();
  filled_ = 0;
  if (!unused_ && !spare_.empty()) {
    unused_ = std::move(spare_.back());
    spare_.pop_back();
  }
  if (!unused_) unused_ = make_slab();
  return unused_->pages.bytes();
}

WriteData WriteMemory::take(std::size_t size) {
  const Extent bytes = room().first(size);
  // Copies of small writes can fill the budget while slabs lie spare.
  while (!spare_.empty() &&
         budget_.held + (spare_.size() * (slab_data + least_room_)) > budget_.limit)
    spare_.pop_back();
  if (size < least_to_keep) return {bytes};
  std::shared_ptr<Slab> slab = kept_.lock();
  if (!slab) {
    budget_.held += unused_->pages.bytes().size();
    slab = {unused_.release(), [this](Slab* done) { give_back(std::unique_ptr<Slab>(done)); }};
    kept_ = slab;
  }
  filled_ += size;
  return {bytes, std::move(slab)};
}

std::unique_ptr<WriteMemory::Slab> WriteMemory::make_slab() const {
  auto slab = std::make_unique<Slab>(Pages(slab_data + least_room_));
  if (!may_stay_registered(home_, budget_.limit)) return slab;
  for (const DataLoop& loop : loops_)
    slab->registrations.emplace_back(loop.session().memory(), slab->pages.bytes());
  return slab;
}

void WriteMemory::give_back(std::unique_ptr<Slab> slab) {
  budget_.held -= slab->pages.bytes().size();
  budget_.freed.notify();
  spare_.push_back(std::move(slab));
  if (!free_spare_.running()) free_spare_.expire_after(longest_spare);
}

}  // namespace keyhole::client
