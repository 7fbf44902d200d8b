#include "keyhole/rpcrdma/rpc/call.hpp"

namespace keyhole::rpc {

std::size_t Reply::take_payload() noexcept {
  if (placed_) {
    if (results_.u32() != *placed_) results_.fail();
    return results_.ok() ? *placed_ : 0;
  }
  const xdr::Bytes bytes = results_.opaque(total_size(payload_));
  scatter(bytes, payload_);
  counters_.bytes_copied += bytes.size();
  return bytes.size();
}

}  // namespace keyhole::rpc
