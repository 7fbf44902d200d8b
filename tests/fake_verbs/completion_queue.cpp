#include "completion_queue.hpp"

#include "scheduler.hpp"

namespace fake_verbs {

CompletionChannel::CompletionChannel(Context& opened)
    : ibv_comp_channel{.context = &opened.context}, ContextUse(opened) {
  fd = events.descriptor();
}

CompletionQueue::CompletionQueue(Context& opened, int capacity, CompletionChannel* notified,
                                 Charge charge)
    : ibv_cq{.context = &opened.context, .channel = notified, .cqe = capacity},
      ContextUse(opened),
      notifies(notified),
      charge_(std::move(charge)),
      counted_(device().in_use.completion_queues) {
  if (notifies != nullptr) ++notifies->refcnt;
}

CompletionQueue::~CompletionQueue() {
  if (notifies == nullptr) return;
  notifies->events.withdraw([this](const CompletionQueue* source) { return source == this; });
  --notifies->refcnt;
}

void CompletionQueue::add(const Entry& entry, bool solicited) {
  if (std::ssize(entries_) == cqe) misuse("a completion queue of {} entries was overrun", cqe);
  entries_.push_back(entry);
  const bool urgent = solicited || entry.completion.status != IBV_WC_SUCCESS;
  if (armed == Armed::no || (armed == Armed::for_solicited && !urgent)) return;
  armed = Armed::no;
  if (notifies != nullptr) notifies->events.push(this);
}

int CompletionQueue::take(int most, ibv_wc* completions) {
  int count = 0;
  for (; count < most && !entries_.empty(); entries_.pop_front()) {
    const Entry& entry = entries_.front();
    entry.slots->taken -= entry.frees;
    completions[count++] = entry.completion;
    ++tally().completions;
  }
  return count;
}

void CompletionQueue::purge(std::uint32_t queue_pair) {
  std::erase_if(entries_, [&](const Entry& entry) {
    if (entry.completion.qp_num != queue_pair) return false;
    entry.slots->taken -= entry.frees;
    return true;
  });
}

int poll_completions(ibv_cq* handle, int most, ibv_wc* completions) {
  const Lock lock;
  CompletionQueue& queue = live<CompletionQueue>().at(handle);
  the<Scheduler>().run_unless_late(queue);
  return queue.take(most, completions);
}

// What was posted completes just before the queue is armed, and so without an event. That is the
// race for which a program must poll once more before it sleeps.
int request_notification(ibv_cq* handle, int solicited_only) {
  using enum CompletionQueue::Armed;
  const Lock lock;
  CompletionQueue& queue = live<CompletionQueue>().at(handle);
  the<Scheduler>().run();
  queue.armed = std::max(queue.armed, solicited_only != 0 ? for_solicited : for_any);
  return 0;
}

}  // namespace fake_verbs

using namespace fake_verbs;

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  const Lock lock;
  Context& opened = Context::of(context);
  if (!opened.device.works()) return refuse(EIO);
  CompletionChannel& channel = live<CompletionChannel>().create(opened);
  if (channel.fd >= 0) return &channel;
  live<CompletionChannel>().destroy(channel);
  return refuse(EMFILE);
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  const Lock lock;
  CompletionChannel& known = live<CompletionChannel>().at(channel);
  if (known.refcnt != 0) misuse("ibv_destroy_comp_channel of a channel that has completion queues");
  the<Scheduler>().forget(known);
  live<CompletionChannel>().destroy(known);
  return 0;
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context, ibv_comp_channel* channel,
                      int comp_vector) {
  const Lock lock;
  Context& opened = Context::of(context);
  const Profile& profile = opened.device.profile;
  CompletionChannel* const notified =
      channel != nullptr ? &live<CompletionChannel>().at(channel) : nullptr;
  if (notified != nullptr && &notified->owner() != &opened)
    misuse("ibv_create_cq with a channel of another context");
  if (comp_vector < 0 || comp_vector >= profile.num_comp_vectors)
    misuse("ibv_create_cq on vector {}, of {}", comp_vector, profile.num_comp_vectors);

  Charge charge;
  int failure = opened.device.admits(opened.device.in_use.completion_queues, profile.limits.max_cq);
  if (failure == 0 && (cqe < 1 || cqe > profile.limits.max_cqe)) failure = EINVAL;
  if (failure == 0) {  // one entry stays empty, to tell a full ring from an empty one
    failure = charge.add_ring(static_cast<std::size_t>(cqe) + 1,
                              profile.quirks.pinned_queues.completion_entry);
  }
  if (failure != 0) return refuse(profile.quirks.refuses_completion_queue_with_eio ? EIO : failure);

  CompletionQueue& queue = live<CompletionQueue>().create(opened, cqe, notified, std::move(charge));
  queue.cq_context = cq_context;
  tally().completion_vectors.insert(comp_vector);
  return &queue;
}

int ibv_destroy_cq(ibv_cq* cq) {
  Lock lock;
  const CompletionQueue& queue = live<CompletionQueue>().at(cq);
  if (queue.users != 0) misuse("ibv_destroy_cq of a queue that a queue pair uses");
  queue.unacknowledged.await(lock, "ibv_destroy_cq");
  live<CompletionQueue>().destroy(queue);
  return 0;
}

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** cq, void** cq_context) {
  Lock lock;
  const std::optional<CompletionQueue*> source =
      live<CompletionChannel>().at(channel).events.take(lock, [] { the<Scheduler>().run(); });
  if (!source) return -1;
  (*source)->unacknowledged.add();
  *cq = *source;
  *cq_context = (*source)->cq_context;
  return 0;
}

void ibv_ack_cq_events(ibv_cq* cq, unsigned nevents) {
  const Lock lock;
  live<CompletionQueue>().at(cq).unacknowledged.acknowledge(nevents);
}
