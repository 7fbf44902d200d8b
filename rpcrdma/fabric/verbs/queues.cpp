#include "keyhole/rpcrdma/fabric/verbs/queues.hpp"

namespace keyhole::fabric::verbs {
namespace {

// With an SRQ the CQ has room for all of its buffers, since a peer may ignore its credits.
QueueSizes wanted_sizes(const Device& device, std::uint32_t receives, bool shares) {
  return {.sends = std::min(Queues::usual_send_depth,
                            static_cast<std::uint32_t>(device.limits.max_qp_wr)),
          .inline_data = device.refusals.most_inline_data,
          .receives = shares ? 0 : receives,
          .shared_receives = shares ? SharedReceiveQueue::capacity : 0};
}

}  // namespace

Queues::Queues(DeviceChannel& channel, rdma_cm_id* id, Domain& domain,
               const EndpointOptions& options, std::unique_ptr<SharedReceiveQueue::Member> member,
               std::function<void()> on_ready)
    : sharing_(std::move(member)),
      sizes_(wanted_sizes(*channel.device(), options.max_receives, sharing_ != nullptr)),
      charge_(channel.device()->pins_queues() ? charge_queues(sizes_, domain.idle_pins())
                                              : PinCharge()),
      completions_(channel, static_cast<int>(sizes_.completions()), std::move(on_ready)),
      qp_(create_queue_pair(*channel.device(), id, domain)),
      sends_(*channel.device(), id->qp, sizes_, options),
      receives_(id->qp, sharing_ ? &sharing_->queue() : nullptr, domain.counters()) {}

Queues::~Queues() { destroy_queue_pair(); }

// No attribute gives the limit on inline data, so less is asked for until the provider agrees.
QpHandle Queues::create_queue_pair(Device& device, rdma_cm_id* id, const Domain& domain) {
  constexpr std::uint32_t modest_inline_data = 96;  // which irdma, bnxt_re and erdma take
  for (const std::uint32_t first = sizes_.inline_data;;) {
    ibv_qp_init_attr attributes{.send_cq = completions_.native(),
                                .recv_cq = completions_.native(),
                                .srq = sharing_ ? sharing_->queue().native() : nullptr,
                                .cap = {.max_send_wr = sizes_.sends,
                                        .max_recv_wr = sizes_.receives,
                                        .max_send_sge = 1,
                                        .max_recv_sge = 1,
                                        .max_inline_data = sizes_.inline_data},
                                .qp_type = IBV_QPT_RC};
    errno = 0;  // irdma refuses too much inline data without setting it
    if (rdma_create_qp(id, domain.native(), &attributes) == 0) {
      sizes_.inline_data = std::min(sizes_.inline_data, attributes.cap.max_inline_data);
      if (sizes_.inline_data != first) device.refusals.most_inline_data = sizes_.inline_data;
      return QpHandle(id);
    }
    require_queue(errno != ENOMEM && sizes_.inline_data != 0, "create a queue pair");
    sizes_.inline_data = sizes_.inline_data > modest_inline_data ? modest_inline_data : 0;
  }
}

AsyncEvents::Subject Queues::subject() const noexcept {
  return {.port = qp_->port_num,
          .queue_pair = qp_->qp,
          .completion_queue = completions_.native(),
          .shared_queue = sharing_ ? sharing_->queue().native() : nullptr};
}

void Queues::fail() noexcept {
  ibv_qp_attr error_state{.qp_state = IBV_QPS_ERR};
  if (qp_ && !failed_) failed_ = ibv_modify_qp(qp_->qp, &error_state, IBV_QP_STATE) == 0;
}

void Queues::stop() noexcept {
  fail();
  if (!failed_) destroy_queue_pair();
}

// Reposts the SRQ buffers that this QP has consumed, so that the other connections keep them.
void Queues::destroy_queue_pair() noexcept {
  if (qp_ && sharing_) {
    fail();
    std::error_code error;
    for (auto batch = completions_.poll(error); !batch.empty(); batch = completions_.poll(error)) {
      for (const ibv_wc& completion : batch) {
        if (SharedReceiveQueue::owns(completion.wr_id)) sharing_->queue().recycle(completion.wr_id);
      }
    }
    sharing_->queue().flush();
  }
  qp_.reset();
}

}  // namespace keyhole::fabric::verbs
