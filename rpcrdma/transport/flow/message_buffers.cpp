#include "keyhole/rpcrdma/transport/flow/message_buffers.hpp"

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/util/numa.hpp"

namespace keyhole::transport {

MessageBuffers::MessageBuffers(ProtectionDomain& domain, std::uint32_t wanted,
                               std::uint32_t inline_size, bool copied_into)
    : credits_(wanted), size_(inline_size) {
  const auto registered_size = [&] { return copied_into ? credits_ * stride() : total_size(); };
  if (domain.pinning() == Pinning::pinned) {
    // Most of the pin budget is left for payloads, and for other connections.
    const auto too_greedy = [&] { return registered_size() > pin_budget::available() / 4; };
    if (too_greedy()) domain.idle_pins().release_all();
    while (credits_ > 1 && too_greedy()) credits_ /= 2;
  }
  for (;; credits_ /= 2) {
    pages_ = Pages(total_size());
    numa::prefer(domain.capabilities().numa_node, pages_.bytes());
    const Extent memory = pages_.bytes().first(registered_size());
    std::error_code error;
    region_ = Region(domain, Extents(&memory, 1), Access::local_write, error);
    if (!error) return;
    if (error != Errc::pin_limit || credits_ == 1) throw_if(error);
  }
}

}  // namespace keyhole::transport
