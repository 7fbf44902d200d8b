#include "keyhole/registration/memory_registry.hpp"

#include <fstream>
#include <limits>

#include "keyhole/registration/error.hpp"

namespace keyhole {
namespace {

std::uintptr_t end_of(Extent extent) noexcept { return address_of(extent.data()) + extent.size(); }

// Only /proc/self/maps can tell without touching the memory. Without it, all counts as writable.
bool is_partly_read_only(Extent memory) {
  std::ifstream map("/proc/self/maps");
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  char dash = 0;
  std::string rights;
  while (map >> std::hex >> start >> dash >> end >> rights && start < end_of(memory)) {
    if (end > address_of(memory.data()) && !rights.starts_with("rw")) return true;
    map.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return false;
}

}  // namespace

MemoryRegistry::Subscription::Subscription(MemoryRegistry& registry,
                                           std::function<void(Extent)> on_forget)
    : registry_(registry), on_forget_(std::move(on_forget)) {
  registry_.subscriptions_.push_back(this);
}

MemoryRegistry::Subscription::~Subscription() { std::erase(registry_.subscriptions_, this); }

std::optional<Extent> MemoryRegistry::find(Extent extent) const noexcept {
  const auto next = ranges_.upper_bound(address_of(extent.data()));
  if (next == ranges_.end() || !contains(next->second, extent)) return std::nullopt;
  return next->second;
}

void MemoryRegistry::add(Extent range) {
  if (range.empty()) throw_if(explain(errno_error(EINVAL), "cannot register zero bytes"));
  const auto next = ranges_.upper_bound(address_of(range.data()));
  if (next != ranges_.end() && address_of(next->second.data()) < end_of(range)) {
    throw_if(explain(errno_error(EEXIST), "part of this memory is registered already"));
  }
  ranges_.emplace(end_of(range), range);
}

void MemoryRegistry::forget(Extent range) {
  ranges_.erase(end_of(range));
  for (Subscription* subscription : subscriptions_) subscription->on_forget_(range);
}

void MemoryRegistry::guarded(const std::function<void()>& change) const {
  if (guard_) {
    guard_(change);
  } else {
    change();
  }
}

RegisteredMemory::RegisteredMemory(MemoryRegistry& registry, Extent memory) : memory_(memory) {
  if (!memory.empty() && is_partly_read_only(memory)) return;
  registry.guarded([&] { registry.add(memory); });
  registry_ = &registry;
}

RegisteredMemory::RegisteredMemory(MemoryRegistry& registry, const BufferPool& pool)
    : registry_(&registry), memory_(pool.memory()) {
  registry.guarded([this] { registry_->add(memory_); });
}

RegisteredMemory::~RegisteredMemory() {
  if (registry_ != nullptr) registry_->guarded([this] { registry_->forget(memory_); });
}

}  // namespace keyhole
