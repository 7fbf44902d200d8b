#include "receive_queue.hpp"

#include "queue_pair.hpp"
#include "scheduler.hpp"

namespace fake_verbs {

void ReceiveQueue::post(ibv_recv_wr* first) {
  the<Scheduler>().run_senders_to(*this);
  ++tally().receive_doorbells;
  for (const ibv_recv_wr* request = first; request != nullptr; request = request->next) {
    if (slots.taken == slots.capacity)
      misuse("a receive queue of {} entries was overrun", slots.capacity);
    if (request->num_sge < 0 || std::cmp_greater(request->num_sge, max_sge_))
      misuse("a receive has {} elements, and its queue allows {}", request->num_sge, max_sge_);
    ++slots.taken;
    ++tally().receives;
    requests.push_back({request->wr_id, {request->sg_list, request->sg_list + request->num_sge}});
  }
  the<Scheduler>().resume_senders_to(*this);
}

SharedQueue::SharedQueue(Domain& parent, const ibv_srq_init_attr& attributes, Charge charge)
    : ibv_srq{.context = parent.context, .srq_context = attributes.srq_context, .pd = &parent},
      receives(parent, attributes.attr.max_wr, attributes.attr.max_sge),
      charge_(std::move(charge)),
      domain_use_(parent.users),
      counted_(parent.device().in_use.shared_queues) {}

int post_receives(ibv_qp* handle, ibv_recv_wr* first, ibv_recv_wr** /*refused*/) {
  const Lock lock;
  QueuePair& queue_pair = live<QueuePair>().at(handle);
  if (queue_pair.srq != nullptr) misuse("ibv_post_recv on a queue pair that has a shared queue");
  queue_pair.receives.post(first);
  if (queue_pair.phase == QueuePair::Phase::error && queue_pair.takes_posts()) queue_pair.flush();
  return 0;
}

int post_shared_receives(ibv_srq* handle, ibv_recv_wr* first, ibv_recv_wr** /*refused*/) {
  const Lock lock;
  live<SharedQueue>().at(handle).receives.post(first);
  return 0;
}

}  // namespace fake_verbs

using namespace fake_verbs;

ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* srq_init_attr) {
  const Lock lock;
  Domain& domain = live<Domain>().at(pd);
  const Device& device = domain.device();
  const Profile& profile = device.profile;
  const ibv_srq_attr& wanted = srq_init_attr->attr;
  if (!profile.features.shared_receive_queue.works) return refuse(EOPNOTSUPP);
  if (wanted.max_wr == 0 || std::cmp_greater(wanted.max_wr, profile.limits.max_srq_wr) ||
      std::cmp_greater(wanted.max_sge, profile.limits.max_srq_sge))
    return refuse(EINVAL);
  Charge charge;
  int failure = device.admits(device.in_use.shared_queues, profile.limits.max_srq);
  if (failure == 0)
    failure = charge.add_ring(wanted.max_wr, profile.quirks.pinned_queues.receive_entry);
  if (failure != 0) return refuse(failure);
  return &live<SharedQueue>().create(domain, *srq_init_attr, std::move(charge));
}

int ibv_destroy_srq(ibv_srq* srq) {
  const Lock lock;
  const SharedQueue& queue = live<SharedQueue>().at(srq);
  if (!queue.receives.members.empty()) misuse("ibv_destroy_srq of a queue that a queue pair uses");
  live<SharedQueue>().destroy(queue);
  return 0;
}
