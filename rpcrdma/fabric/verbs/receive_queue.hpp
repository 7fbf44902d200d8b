#pragma once

#include <infiniband/verbs.h>

#include <vector>

#include "keyhole/registration/completion.hpp"
#include "keyhole/registration/fifo.hpp"

namespace keyhole::fabric::verbs {

/// The receive side of a queue pair. It posts the buffers of one pass as one chain.
class ReceiveQueue : NonMovable {
 public:
  /// The id of every receive. They complete in order, and no send has it.
  static constexpr std::uint64_t id = 0;

  explicit ReceiveQueue(ibv_qp* qp) : qp_(qp) {}

  void add(LocalSlice buffer, Completer& completer) {
    buffers_.push_back(
        {address_of(buffer.data), buffer.length, static_cast<std::uint32_t>(buffer.key)});
    completers_.push(&completer);
  }

  /// Returns an errno, or 0.
  int flush() {
    if (buffers_.empty()) return 0;
    chain_.resize(buffers_.size());
    for (std::size_t index = 0; index < chain_.size(); ++index) {
      chain_[index] = {id, index + 1 < chain_.size() ? &chain_[index + 1] : nullptr,
                       &buffers_[index], 1};
    }
    ibv_recv_wr* refused = nullptr;
    const int failure = ibv_post_recv(qp_, chain_.data(), &refused);
    buffers_.clear();
    return failure;
  }

  /// Whether a completion is still due from the device.
  bool awaits_completion() const noexcept { return completers_.size() > buffers_.size(); }

  /// The oldest receive's completer, or null if none is left.
  Completer* retire() noexcept { return completers_.empty() ? nullptr : completers_.pop(); }

 private:
  ibv_qp* qp_;
  Fifo<Completer*> completers_;
  std::vector<ibv_sge> buffers_;  // not yet posted
  std::vector<ibv_recv_wr> chain_;
};

}  // namespace keyhole::fabric::verbs
