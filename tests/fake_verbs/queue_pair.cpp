#include "queue_pair.hpp"

#include <algorithm>

#include "scheduler.hpp"

namespace fake_verbs {
namespace {

struct QueuePairNumbers {
  std::uint32_t last = 1;  // 0 and 1 are for management
};

bool within_limits(const Profile& profile, const ibv_qp_init_attr& attributes) {
  const ibv_qp_cap& wanted = attributes.cap;
  const auto fits = [&](std::uint32_t requests, std::uint32_t elements) {
    return std::cmp_less_equal(requests, profile.limits.max_qp_wr) &&
           std::cmp_less_equal(elements, profile.limits.max_sge);
  };
  return wanted.max_inline_data <= profile.max_inline_data &&
         fits(wanted.max_send_wr, wanted.max_send_sge) &&
         (attributes.srq != nullptr || fits(wanted.max_recv_wr, wanted.max_recv_sge));
}

std::size_t send_entry_bytes(const PinnedQueues& sizes, std::uint32_t inline_data) {
  constexpr std::size_t block = 64;
  if (sizes.inline_data_offset == 0) return sizes.send_entry;
  const std::size_t needed = sizes.inline_data_offset + sizeof(std::uint32_t) + inline_data;
  return std::max(sizes.send_entry, (needed + block - 1) / block * block);
}

ibv_qp_state state_of(QueuePair::Phase phase) {
  switch (phase) {
    case QueuePair::Phase::init: return IBV_QPS_INIT;
    case QueuePair::Phase::ready: return IBV_QPS_RTS;
    case QueuePair::Phase::closing: return IBV_QPS_SQD;
    default: return IBV_QPS_ERR;
  }
}

}  // namespace

QueuePair::QueuePair(Domain& parent, const ibv_qp_init_attr& attributes, Charge charge)
    : ibv_qp{.context = parent.context,
             .qp_context = attributes.qp_context,
             .pd = &parent,
             .send_cq = attributes.send_cq,
             .recv_cq = attributes.recv_cq,
             .srq = attributes.srq,
             .qp_num = ++the<QueuePairNumbers>().last,
             .state = IBV_QPS_INIT,
             .qp_type = IBV_QPT_RC},
      domain(parent),
      limits(attributes.cap),
      signals_all(attributes.sq_sig_all != 0),
      send_completions(live<CompletionQueue>().at(send_cq)),
      receive_completions(live<CompletionQueue>().at(recv_cq)),
      sends(limits.max_send_wr),
      own_receives_(parent, limits.max_recv_wr, limits.max_recv_sge),
      charge_(std::move(charge)),
      domain_use_(parent.users),
      send_completions_use_(send_completions.users),
      receive_completions_use_(receive_completions.users),
      counted_(device().in_use.queue_pairs),
      receives(srq != nullptr ? live<SharedQueue>().at(srq).receives : own_receives_) {
  if (send_cq->context != context || recv_cq->context != context ||
      receives.domain.context != context)
    misuse("a queue pair uses a queue of another context");
  receives.members.push_back(this);
}

QueuePair::~QueuePair() {
  the<Scheduler>().forget(*this);
  if (peer != nullptr) {
    peer->peer = nullptr;
    if (device().is_iwarp() && phase == Phase::ready) peer->fail();
    the<Scheduler>().schedule(*peer);
  }
  std::erase(receives.members, this);
  send_completions.purge(qp_num);
  receive_completions.purge(qp_num);
  domain.owner().events.withdraw(
      [this](const Context::Event& event) { return event.subject == &unacknowledged; });
}

// It is granted exactly what it asks for. Real providers round up, which hides overruns.
QueuePair* QueuePair::create(Domain& domain, const ibv_qp_init_attr& attributes) {
  const Device& device = domain.device();
  const Profile& profile = device.profile;
  if (attributes.qp_type != IBV_QPT_RC) return refuse(EOPNOTSUPP);
  if (!within_limits(profile, attributes)) return refuse(EINVAL);
  const PinnedQueues& sizes = profile.quirks.pinned_queues;
  const ibv_qp_cap& wanted = attributes.cap;
  Charge charge;
  int failure = device.admits(device.in_use.queue_pairs, profile.limits.max_qp);
  if (failure == 0)
    failure = charge.add_ring(wanted.max_send_wr, send_entry_bytes(sizes, wanted.max_inline_data));
  if (failure == 0 && attributes.srq == nullptr)
    failure = charge.add_ring(wanted.max_recv_wr, sizes.receive_entry);
  if (failure != 0) return refuse(failure);
  return &live<QueuePair>().create(domain, attributes, std::move(charge));
}

bool QueuePair::takes_posts() const {
  return device().works() &&
         (phase != Phase::error || !device().profile.quirks.ignores_posts_after_error);
}

bool QueuePair::has_work() const {
  return takes_posts() && (phase == Phase::closing || !sends.empty());
}

void QueuePair::start() {
  if (phase == Phase::init) phase = Phase::ready;
  if (peer != nullptr) the<Scheduler>().schedule(*peer);
}

void QueuePair::close() {
  if (phase != Phase::ready) return;
  phase = Phase::closing;
  the<Scheduler>().schedule(*this);
}

void QueuePair::fail() {
  const Phase before = std::exchange(phase, Phase::error);
  if (before == Phase::error) return;
  flush();
  if (device().is_iwarp() && before == Phase::ready) {
    if (peer != nullptr) peer->fail();
    on_abort();
  }
  if (srq != nullptr && !device().is_iwarp()) raise(IBV_EVENT_QP_LAST_WQE_REACHED);
  if (peer != nullptr) the<Scheduler>().schedule(*peer);  // which may be waiting for this side
}

void QueuePair::flush() {
  if (!device().works()) return;
  while (!sends.empty()) complete_send(IBV_WC_WR_FLUSH_ERR);
  while (own_receives_.size() != 0) complete_receive({.status = IBV_WC_WR_FLUSH_ERR});
}

void QueuePair::raise(ibv_event_type type) {
  if (device().works())
    domain.owner().events.push({{.element = {.qp = this}, .event_type = type}, &unacknowledged});
}

void QueuePair::complete_receive(ibv_wc completion, bool solicited) {
  completion.wr_id = receives.requests.front().id;
  completion.qp_num = qp_num;
  receives.requests.pop_front();
  receive_completions.add({completion, &receives.slots, 1}, solicited);
}

}  // namespace fake_verbs

using namespace fake_verbs;

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  const Lock lock;
  QueuePair& queue_pair = live<QueuePair>().at(qp);
  const Device& device = queue_pair.device();
  if (!device.works()) return EIO;
  if (attr_mask == IBV_QP_MIN_RNR_TIMER) {
    if (queue_pair.phase != QueuePair::Phase::ready) return EINVAL;
    queue_pair.rnr_timer = attr->min_rnr_timer;
    return 0;
  }
  if (attr_mask != IBV_QP_STATE || attr->qp_state != IBV_QPS_ERR)
    abort_with("ibv_modify_qp is implemented only for the error state and the RNR timer");
  if (queue_pair.phase == QueuePair::Phase::closing &&
      device.profile.quirks.refuses_error_state_while_closing)
    return EINVAL;
  the<Scheduler>().run(queue_pair);  // an adapter is quicker than a system call
  queue_pair.fail();
  queue_pair.state = IBV_QPS_ERR;
  return 0;
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int /*attr_mask*/, ibv_qp_init_attr* init_attr) {
  const Lock lock;
  const QueuePair& queue_pair = live<QueuePair>().at(qp);
  if (!queue_pair.device().works()) return EIO;
  *attr = {.qp_state = state_of(queue_pair.phase),
           .cur_qp_state = state_of(queue_pair.phase),
           .path_mtu = IBV_MTU_4096,
           .cap = queue_pair.limits,
           .max_rd_atomic = static_cast<std::uint8_t>(queue_pair.depths.outbound),
           .max_dest_rd_atomic = static_cast<std::uint8_t>(queue_pair.depths.inbound),
           .min_rnr_timer = queue_pair.rnr_timer,
           .port_num = 1,
           .rnr_retry = static_cast<std::uint8_t>(queue_pair.rnr_retries)};
  if (queue_pair.device().profile.link == Link::roce)
    attr->ah_attr = {.grh = {.traffic_class = queue_pair.traffic_class}, .is_global = 1};
  *init_attr = {.qp_context = qp->qp_context,
                .send_cq = qp->send_cq,
                .recv_cq = qp->recv_cq,
                .srq = qp->srq,
                .cap = queue_pair.limits,
                .qp_type = IBV_QPT_RC,
                .sq_sig_all = queue_pair.signals_all ? 1 : 0};
  return 0;
}
