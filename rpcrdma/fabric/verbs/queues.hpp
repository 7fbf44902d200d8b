#pragma once

#include "keyhole/rpcrdma/fabric/verbs/async_events.hpp"
#include "keyhole/rpcrdma/fabric/verbs/completion_queue.hpp"
#include "keyhole/rpcrdma/fabric/verbs/receive_queue.hpp"
#include "keyhole/rpcrdma/fabric/verbs/send_queue.hpp"

namespace keyhole::fabric::verbs {

/// A QP, with the one CQ that its send and receive queues report to.
struct Queues : NonMovable {
  /// `member` is null unless the QP uses an SRQ. Throws std::system_error.
  Queues(io::EventLoop& loop, rdma_cm_id* id, Domain& domain, std::uint32_t send_depth,
         std::uint32_t receive_depth, std::unique_ptr<SharedReceiveQueue::Member> member,
         std::function<void()> on_ready);
  ~Queues();

  std::unique_ptr<SharedReceiveQueue::Member> sharing;
  CompletionQueue completions;
  QpHandle qp;
  QueuePairEvents events;
  SendQueue sends;
  ReceiveQueue receives;
};

}  // namespace keyhole::fabric::verbs
