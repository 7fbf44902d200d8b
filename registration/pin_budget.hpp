#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <system_error>
#include <utility>
#include <vector>

#include "keyhole/registration/non_movable.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// The memory that this process may pin, shared by all its connections. Thread-safe.
namespace pin_budget {

/// RLIMIT_MEMLOCK, or SIZE_MAX if that does not apply to this process, until set_limit() is called.
std::size_t limit() noexcept;
void set_limit(std::size_t bytes) noexcept;

std::size_t used() noexcept;
std::size_t available() noexcept;

/// Errc::pin_limit, with the figures and the remedy.
std::error_code exhausted_error();

}  // namespace pin_budget

/// Not part of the API. A share of the pin budget.
class PinCharge {
 public:
  PinCharge() = default;
  PinCharge(PinCharge&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  PinCharge& operator=(PinCharge other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~PinCharge();

  /// Returns an empty charge if the budget does not hold `bytes` more.
  static PinCharge take(std::size_t bytes) noexcept;

  explicit operator bool() const noexcept { return bytes_ != 0; }

 private:
  std::size_t bytes_ = 0;
};

/// The caches on one event loop that hold unused registrations, which can be dropped to free pin
/// budget. Only Holder is part of the API.
class IdlePins : NonMovable {
 public:
  /// Enrols a cache. `release` drops its idle registrations, and may run inside any registration.
  class Holder : NonMovable {
   public:
    Holder(IdlePins& pins, std::function<void()> release);
    ~Holder();

   private:
    friend class IdlePins;
    IdlePins& pins_;
    std::function<void()> release_;
  };

  /// Lets other loops ask this one to drop its idle registrations. `on_asked` runs on the asker's
  /// thread, at most once between two calls of release_all(), and should arrange the next call.
  class Listener : NonMovable {
   public:
    Listener(IdlePins& pins, std::function<void()> on_asked);
    ~Listener();

   private:
    friend class IdlePins;
    IdlePins& pins_;
    std::function<void()> on_asked_;
  };

  void release_all();
  /// Asks every other loop of the process to call release_all(), and does not wait for them.
  void ask_others() const;

 private:
  std::vector<Holder*> holders_;
  std::atomic<bool> asked_ = false;
};

}  // namespace keyhole

#pragma GCC visibility pop
