#include "keyhole/rpcrdma/fabric/verbs/queues.hpp"

namespace keyhole::fabric::verbs {
namespace {

QpHandle create_queue_pair(rdma_cm_id* id, const Domain& domain, const Queues& queues,
                           std::uint32_t send_depth, std::uint32_t receive_depth) {
  const bool shares = queues.sharing != nullptr;
  ibv_qp_init_attr attributes{.send_cq = queues.completions.native(),
                              .recv_cq = queues.completions.native(),
                              .srq = shares ? queues.sharing->queue().native() : nullptr,
                              .cap = {.max_send_wr = send_depth,
                                      .max_recv_wr = shares ? 0 : receive_depth,
                                      .max_send_sge = 1,
                                      .max_recv_sge = 1},
                              .qp_type = IBV_QPT_RC};
  require_queue(rdma_create_qp(id, domain.native(), &attributes) == 0, "create a queue pair");
  return QpHandle(id);
}

}  // namespace

// With an SRQ the CQ has room for all of its buffers, since a peer may ignore its credits.
Queues::Queues(io::EventLoop& loop, rdma_cm_id* id, Domain& domain, std::uint32_t send_depth,
               std::uint32_t receive_depth, std::unique_ptr<SharedReceiveQueue::Member> member,
               std::function<void()> on_ready)
    : sharing(std::move(member)),
      completions(
          loop, id->verbs,
          static_cast<int>(send_depth + (sharing ? SharedReceiveQueue::capacity : receive_depth)),
          std::move(on_ready)),
      qp(create_queue_pair(id, domain, *this, send_depth, receive_depth)),
      events(id->qp),
      sends(id->qp, send_depth, domain.counters()),
      receives(id->qp, sharing ? &sharing->queue() : nullptr) {}

// Reposts the SRQ buffers that this QP has consumed, so that the other connections keep them.
Queues::~Queues() {
  if (!sharing) return;
  ibv_qp_attr error_state{.qp_state = IBV_QPS_ERR};
  ibv_modify_qp(qp->qp, &error_state, IBV_QP_STATE);
  std::error_code ignored;
  for (auto batch = completions.poll(ignored); !batch.empty(); batch = completions.poll(ignored)) {
    for (const ibv_wc& completion : batch) {
      if (SharedReceiveQueue::owns(completion.wr_id)) sharing->queue().recycle(completion.wr_id);
    }
  }
  sharing->queue().flush();
}

}  // namespace keyhole::fabric::verbs
