#include "keyhole/rpcrdma/fabric/verbs/completion_queue.hpp"

namespace keyhole::fabric::verbs {

CompletionQueue::CompletionQueue(io::EventLoop& loop, ibv_context* context, int capacity,
                                 std::function<void()> on_ready)
    : channel_(ibv_create_comp_channel(context)), on_ready_(std::move(on_ready)) {
  require(channel_ != nullptr, "create a completion channel");
  make_nonblocking(channel_->fd);
  cq_.reset(ibv_create_cq(context, capacity, nullptr, channel_.get(), 0));
  require_queue(cq_ != nullptr, "create a completion queue");
  watch_ = loop.watch(channel_->fd, [this] { on_event(); });
}

std::span<const ibv_wc> CompletionQueue::poll(std::error_code& error) {
  const int count = ibv_poll_cq(cq_.get(), static_cast<int>(batch_.size()), batch_.data());
  if (count >= 0) return std::span(batch_).first(static_cast<std::size_t>(count));
  error = make_error(Errc::connection_lost, "the RDMA device's completion queue failed");
  return {};
}

void CompletionQueue::arm() {
  if (!armed_) armed_ = ibv_req_notify_cq(cq_.get(), 0) == 0;
  if (armed_) {
    watch_->await_readable();
  } else {
    on_ready_();  // arming failed, so no event would end a sleep
  }
}

void CompletionQueue::on_event() {
  ibv_cq* source = nullptr;
  void* context = nullptr;
  if (ibv_get_cq_event(channel_.get(), &source, &context) == 0) {
    ibv_ack_cq_events(source, 1);
    armed_ = false;
  }
  on_ready_();
}

}  // namespace keyhole::fabric::verbs
