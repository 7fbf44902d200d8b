#pragma once

#include <span>

#include "queue_pair.hpp"

namespace fake_verbs {

/// Memory of the process that keys have given access to.
struct Grant {
  std::vector<Range> pieces;
  bool faulted = false;  ///< an on-demand page was not present
};

/// For the first `length` bytes of a request's own buffers.
std::optional<Grant> access_locally(const Domain& domain, std::span<const ibv_sge> buffers,
                                    std::uint64_t length, unsigned rights);
/// For the peer of `responder`.
std::optional<Grant> access_remotely(const QueuePair& responder, std::uint32_t key, Range range,
                                     unsigned right);
/// The two have the same length.
void copy(const Grant& from, const Grant& to, std::uint64_t most = UINT64_MAX);

/// These three return whether the device agrees.
bool bind_window(const QueuePair& queue_pair, const SendRequest::Bind& bind);
bool invalidate_locally(const QueuePair& queue_pair, std::uint32_t key);
bool invalidate_remotely(const QueuePair& responder, std::uint32_t key);

}  // namespace fake_verbs
