#pragma once

#include <infiniband/verbs.h>

#include <vector>

#include "keyhole/registration/util/fifo.hpp"
#include "keyhole/rpcrdma/fabric/verbs/shared_receive_queue.hpp"

namespace keyhole::fabric::verbs {

/// The receive side of a QP. It posts the buffers of one pass as one chain of work requests or,
/// with an SRQ, keeps them to copy messages into.
class ReceiveQueue : NonMovable {
 public:
  /// `shared` may be null.
  ReceiveQueue(ibv_qp* qp, SharedReceiveQueue* shared, Counters& counters)
      : qp_(qp), shared_(shared), counters_(counters) {}

  static bool owns(std::uint64_t id) noexcept {
    return id == own_id || SharedReceiveQueue::owns(id);
  }

  void add(LocalSlice buffer, Completer& completer);
  /// Returns an errno, or 0.
  int flush();

  /// Whether a completion is still due from the device.
  bool awaits_completion() const noexcept { return completers_.size() > unposted_.size(); }
  /// The completer of the buffer that has the message; null if there was no buffer for it.
  Completer* retire(const ibv_wc& completion);
  /// Removes any one buffer and returns its completer; null once none is left.
  Completer* abandon_one() noexcept;

 private:
  // The wr_id of every non-SRQ receive. Those complete in order, and no send has this id.
  static constexpr std::uint64_t own_id = 0;

  struct Destination {
    Extent buffer;
    Completer* completer;
  };

  ibv_qp* qp_;
  SharedReceiveQueue* shared_;
  Counters& counters_;
  std::vector<Destination>
      destinations_;  // the last to be added is used first, while it is in cache
  Fifo<Completer*> completers_;
  std::vector<ibv_sge> unposted_;
  std::vector<ibv_recv_wr> chain_;
};

}  // namespace keyhole::fabric::verbs
