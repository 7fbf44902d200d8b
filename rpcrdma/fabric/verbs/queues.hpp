#pragma once

#include "keyhole/rpcrdma/fabric/verbs/completion_queue.hpp"
#include "keyhole/rpcrdma/fabric/verbs/queue_memory.hpp"
#include "keyhole/rpcrdma/fabric/verbs/receive_queue.hpp"
#include "keyhole/rpcrdma/fabric/verbs/send_queue.hpp"

namespace keyhole::fabric::verbs {

/// A QP, with the one CQ that its send and receive queues report to.
class Queues : NonMovable {
 public:
  /// Work requests beyond these wait in the SendQueue's backlog.
  static constexpr std::uint32_t usual_send_depth = 256;

  /// `member` is null unless the QP uses an SRQ. `channel` and `options` must outlive it.
  /// Throws std::system_error.
  Queues(DeviceChannel& channel, rdma_cm_id* id, Domain& domain, const EndpointOptions& options,
         std::unique_ptr<SharedReceiveQueue::Member> member, std::function<void()> on_ready);
  ~Queues();

  CompletionQueue& completions() noexcept { return completions_; }
  SendQueue& sends() noexcept { return sends_; }
  ReceiveQueue& receives() noexcept { return receives_; }
  bool shares_receives() const noexcept { return sharing_ != nullptr; }
  AsyncEvents::Subject subject() const noexcept;

  /// Moves the QP to the error state, so that the device flushes it. cxgb4 refuses that while the
  /// connection is closing, and no device does it once it has been removed.
  void fail() noexcept;
  /// Returns once the device can touch no more memory for this QP, even if that takes destroying
  /// it.
  void stop() noexcept;

 private:
  QpHandle create_queue_pair(Device& device, rdma_cm_id* id, const Domain& domain);
  void destroy_queue_pair() noexcept;

  std::unique_ptr<SharedReceiveQueue::Member> sharing_;
  QueueSizes sizes_;
  PinCharge charge_;
  CompletionQueue completions_;
  QpHandle qp_;
  bool failed_ = false;
  SendQueue sends_;
  ReceiveQueue receives_;
};

}  // namespace keyhole::fabric::verbs
