#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/registration/memory.hpp"
#include "keyhole/registration/non_movable.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// The memory whose lifetime is known. Only such memory may stay registered between calls: a
/// registration of anything else could outlive its pages, and later match a reused address.
class MemoryRegistry : NonMovable {
 public:
  /// Runs its argument while the event loop that uses the registry is doing nothing else.
  using Guard = std::function<void(const std::function<void()>&)>;

  /// Tells a cache to drop its registrations within a range that is being unregistered.
  class Subscription : NonMovable {
   public:
    Subscription(MemoryRegistry& registry, std::function<void(Extent)> on_forget);
    ~Subscription();

   private:
    friend class MemoryRegistry;
    MemoryRegistry& registry_;
    std::function<void(Extent)> on_forget_;
  };

  /// Without a guard, RegisteredMemory may be created and destroyed only on the loop's thread.
  explicit MemoryRegistry(Guard guard = {}) : guard_(std::move(guard)) {}

  /// The known range that holds all of `extent`.
  std::optional<Extent> find(Extent extent) const noexcept;

 private:
  friend class RegisteredMemory;
  [[gnu::visibility("hidden")]] void add(Extent range);
  [[gnu::visibility("hidden")]] void forget(Extent range);
  [[gnu::visibility("hidden")]] void guarded(const std::function<void()>& change) const;

  Guard guard_;
  std::map<std::uintptr_t, Extent> ranges_;  // keyed by end address
  std::vector<Subscription*> subscriptions_;
};

/// The caller's promise that some memory stays mapped for as long as this handle lives, which lets
/// strategies register it once and reuse that. Destroy it when no I/O on the memory is in flight,
/// and before the registry.
class RegisteredMemory {
 public:
  RegisteredMemory() = default;
  /// Throws std::system_error if `memory` is empty or overlaps a range that is already known.
  /// A mapping that is read-only stays unknown, because long-lived regions are writable.
  RegisteredMemory(MemoryRegistry& registry, Extent memory);
  RegisteredMemory(MemoryRegistry& registry, const BufferPool& pool);
  RegisteredMemory(RegisteredMemory&& other) noexcept
      : registry_(std::exchange(other.registry_, nullptr)), memory_(other.memory_) {}
  RegisteredMemory& operator=(RegisteredMemory other) noexcept {
    std::swap(registry_, other.registry_);
    std::swap(memory_, other.memory_);
    return *this;
  }
  ~RegisteredMemory();

  Extent bytes() const noexcept { return memory_; }

 private:
  MemoryRegistry* registry_ = nullptr;
  Extent memory_;
};

}  // namespace keyhole

#pragma GCC visibility pop
