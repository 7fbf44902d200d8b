#include "keyhole/rpcrdma/fabric/verbs/receive_queue.hpp"

#include <algorithm>

namespace keyhole::fabric::verbs {

void ReceiveQueue::add(LocalSlice buffer, Completer& completer) {
  if (shared_ != nullptr) return destinations_.push_back({buffer.bytes(), &completer});
  unposted_.push_back(
      {address_of(buffer.data), buffer.length, static_cast<std::uint32_t>(buffer.key)});
  completers_.push(&completer);
}

int ReceiveQueue::flush() {
  if (shared_ != nullptr) return shared_->flush();
  if (unposted_.empty()) return 0;
  chain_.resize(unposted_.size());
  for (std::size_t index = 0; index < chain_.size(); ++index) {
    chain_[index] = {own_id, index + 1 < chain_.size() ? &chain_[index + 1] : nullptr,
                     &unposted_[index], 1};
  }
  ++counters_.receive_doorbells;
  ibv_recv_wr* refused = nullptr;
  const int failure = ibv_post_recv(qp_, chain_.data(), &refused);
  unposted_.clear();
  return failure;
}

Completer* ReceiveQueue::retire(const ibv_wc& completion) {
  if (shared_ == nullptr) return abandon_one();
  shared_->recycle(completion.wr_id);
  if (completion.status == IBV_WC_SUCCESS) {
    if (destinations_.empty() || completion.byte_len > destinations_.back().buffer.size())
      return nullptr;
    copy_bytes(shared_->buffer(completion.wr_id).first(completion.byte_len),
               destinations_.back().buffer.data());
    ++counters_.shared_receives;
  }
  return abandon_one();
}

Completer* ReceiveQueue::abandon_one() noexcept {
  if (destinations_.empty()) return completers_.empty() ? nullptr : completers_.pop();
  Completer* const completer = destinations_.back().completer;
  destinations_.pop_back();
  return completer;
}

}  // namespace keyhole::fabric::verbs
