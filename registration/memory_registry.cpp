#include "keyhole/registration/memory_registry.hpp"

#include "keyhole/registration/error.hpp"

namespace keyhole {
namespace {

std::uintptr_t end_of(Extent extent) noexcept { return address_of(extent.data()) + extent.size(); }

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

RegisteredMemory::RegisteredMemory(MemoryRegistry& registry, Extent memory)
    : registry_(&registry), memory_(memory) {
  registry.guarded([this] { registry_->add(memory_); });
}

RegisteredMemory::~RegisteredMemory() {
  if (registry_ != nullptr) registry_->guarded([this] { registry_->forget(memory_); });
}

}  // namespace keyhole
