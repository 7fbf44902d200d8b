#include "keyhole/rpcrdma/rpc/call.hpp"

#include "keyhole/registration/util/counted_copy.hpp"

namespace keyhole::rpc {

std::size_t Reply::take_payload() noexcept {
  if (placed_) {
    if (results_.u32() != *placed_) results_.fail();
    return results_.ok() ? *placed_ : 0;
  }
  const xdr::Bytes bytes = results_.opaque(total_size(payload_));
  copy_from_peer(bytes, payload_, counters_);
  return bytes.size();
}

}  // namespace keyhole::rpc
