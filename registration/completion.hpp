#pragma once

#include <cstdint>
#include <optional>

#include "keyhole/registration/keys.hpp"
#include "keyhole/registration/non_movable.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

class Completer;

/// A work completion. Any status but success means that the QP has failed.
struct Completion {
  enum class Status : std::uint8_t {
    success,
    failed,   ///< this request broke the queue pair
    flushed,  ///< the queue pair was already broken
  };

  Completer* completer = nullptr;
  Status status = Status::success;
  std::uint32_t length = 0;              ///< of a received message
  std::optional<RemoteKey> invalidated;  ///< by the peer, with a received message

  bool ok() const noexcept { return status == Status::success; }
};

/// Receives the completion of a work request. A request without a Completer is unsignalled.
class Completer : NonMovable {
 public:
  virtual void on_completion(const Completion& completion) = 0;

 protected:
  ~Completer() = default;
};

}  // namespace keyhole

#pragma GCC visibility pop
