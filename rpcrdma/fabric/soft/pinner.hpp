#pragma once

#include <cstdint>
#include <memory>
#include <system_error>
#include <vector>

#include "keyhole/registration/memory.hpp"
#include "keyhole/registration/non_movable.hpp"

struct io_uring;  // NOLINT(readability-identifier-naming): liburing's

namespace keyhole::fabric::soft {

/// Pins memory as an RDMA driver would, and with the same charge to RLIMIT_MEMLOCK, by registering
/// it with an io_uring that is never used for I/O.
class Pinner : NonMovable {
 public:
  /// Throws std::system_error if this system cannot pin that way.
  Pinner();
  ~Pinner();

  /// Appends the slots that hold the pin to `slots`, even when it fails part of the way.
  std::error_code pin(Extent extent, std::vector<std::uint32_t>& slots);
  /// Empties `slots`.
  void unpin(std::vector<std::uint32_t>& slots) noexcept;

 private:
  struct CloseRing {
    void operator()(io_uring* ring) const noexcept;
  };

  int update(std::uint32_t slot, Extent extent, std::uint64_t tag = 0) noexcept;
  void require_prompt_unpinning();

  std::unique_ptr<io_uring, CloseRing> ring_;
  std::vector<std::uint32_t> free_slots_;
  std::uint32_t used_slots_ = 0;
};

}  // namespace keyhole::fabric::soft
