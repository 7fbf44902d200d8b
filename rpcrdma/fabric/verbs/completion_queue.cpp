#include "keyhole/rpcrdma/fabric/verbs/completion_queue.hpp"

namespace keyhole::fabric::verbs {

CompletionQueue::CompletionQueue(DeviceChannel& channel, int capacity,
                                 std::function<void()> on_ready)
    : channel_(channel), on_ready_(std::move(on_ready)) {
  cq_.reset(ibv_create_cq(channel.device()->context, capacity, this, channel.completions_.get(),
                          channel.vector_));
  require_queue(cq_ != nullptr, "create a completion queue");
}

// Once its device has been removed, a CQ cannot be destroyed, and an event may still name it.
CompletionQueue::~CompletionQueue() {
  disarm();
  cq_->cq_context = nullptr;
}

std::span<const ibv_wc> CompletionQueue::poll(std::error_code& error) {
  const int count = ibv_poll_cq(cq_.get(), static_cast<int>(batch_.size()), batch_.data());
  if (count >= 0) return std::span(batch_).first(static_cast<std::size_t>(count));
  error = make_error(Errc::connection_lost, "the RDMA device's completion queue failed");
  return {};
}

void CompletionQueue::arm() {
  if (armed_) return;
  armed_ = ibv_req_notify_cq(cq_.get(), 0) == 0;
  if (armed_) {
    ++channel_.armed_queues_;
  } else {
    on_ready_();  // no event would end a sleep
  }
}

void CompletionQueue::on_event() {
  disarm();
  on_ready_();
}

void CompletionQueue::disarm() noexcept {
  if (std::exchange(armed_, false)) --channel_.armed_queues_;
}

}  // namespace keyhole::fabric::verbs
