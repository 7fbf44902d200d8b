#pragma once

#include <cstdint>

#include "keyhole/registration/completion.hpp"
#include "keyhole/registration/domain.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// A bind, fast-register or local-invalidate work request. All that it names must live until the
/// request has run.
struct KeyRequest {
  enum class Operation : std::uint8_t { bind, fast_register, invalidate };

  Operation operation = Operation::invalidate;
  ProtectionDomain::Key key;  ///< with the new rkey, unless this is an invalidation
  Access access = Access::none;
  RegionHandle parent{};      ///< bind
  Extent extent;              ///< bind
  Extents pages;              ///< fast_register
  std::uint64_t address = 0;  ///< of the first byte, as the peer will name it
  Completer* completer = nullptr;
};

/// The part of a QP's send queue that a strategy sees. Work requests run in order, and before any
/// Send that is posted after them, so such a Send may carry a new rkey at once.
class KeyQueue : NonMovable {
 public:
  virtual void post(const KeyRequest& request) = 0;

  /// Rings the doorbell for what was posted. The event loop does this at the end of each pass.
  virtual void flush() = 0;

  /// Blocks until the signalled invalidations have run, or the queue pair has failed. Their
  /// completions are delivered later, as usual.
  virtual void settle_invalidations() { flush(); }

 protected:
  ~KeyQueue() = default;
};

}  // namespace keyhole

#pragma GCC visibility pop
