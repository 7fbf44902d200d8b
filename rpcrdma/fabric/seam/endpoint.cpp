#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"

#include <algorithm>

namespace keyhole::fabric {

std::size_t Endpoint::poll(std::span<Completion> batch) {
  if (completions_.empty()) progress();
  const std::size_t count = std::min(batch.size(), completions_.size());
  for (Completion& completion : batch.first(count)) completion = completions_.pop();
  return count;
}

void Endpoint::set_state(State state) {
  state_ = state;
  wake();
}

bool Endpoint::begin_draining(std::error_code reason) {
  if (failed()) return false;
  failure_ = reason;
  set_state(State::draining);
  return true;
}

void Endpoint::set_peer_private_data(std::span<const std::byte> data) {
  peer_private_data_.assign(data.begin(), data.end());
}

}  // namespace keyhole::fabric
