#include "keyhole/rpcrdma/fabric/verbs/async_events.hpp"

#include "keyhole/rpcrdma/fabric/verbs/handles.hpp"

namespace keyhole::fabric::verbs {
namespace {

bool is_about_a_port(ibv_event_type type) {
  return type == IBV_EVENT_PORT_ERR || type == IBV_EVENT_PORT_ACTIVE;
}

bool concerns(const ibv_async_event& event, const AsyncEvents::Subject& subject) {
  switch (event.event_type) {
    case IBV_EVENT_DEVICE_FATAL: return true;
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_PORT_ACTIVE: return subject.port == 0 || subject.port == event.element.port_num;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR: return event.element.qp == subject.queue_pair;
    case IBV_EVENT_CQ_ERR: return event.element.cq == subject.completion_queue;
    case IBV_EVENT_SRQ_ERR: return event.element.srq == subject.shared_queue;
    default: return false;
  }
}

}  // namespace

AsyncEvents::AsyncEvents(ibv_context* context) : context_(context) {
  make_nonblocking(context->async_fd);
}

bool AsyncEvents::read() {
  const std::scoped_lock lock(mutex_);
  ibv_async_event event{};
  while (ibv_get_async_event(context_, &event) == 0) {
    const int port = is_about_a_port(event.event_type) ? event.element.port_num : 0;
    for (Subscription* subscription : subscriptions_) {
      if (!concerns(event, subscription->subject_)) continue;
      std::vector<AsyncEvent>& pending = subscription->pending_;
      if (pending.size() == most_pending) pending.erase(pending.begin());
      pending.push_back({event.event_type, port});
      if (!std::exchange(subscription->posted_, true)) subscription->loop_.post(*subscription);
    }
    ibv_ack_async_event(&event);
  }
  return errno == EAGAIN;
}

AsyncEvents::Subscription::Subscription(AsyncEvents& events, io::EventLoop& loop, Subject subject,
                                        std::function<void(const AsyncEvent&)> on_event)
    : events_(events), loop_(loop), subject_(subject), on_event_(std::move(on_event)) {
  events_.read();
  const std::scoped_lock lock(events_.mutex_);
  events_.subscriptions_.push_back(this);
}

AsyncEvents::Subscription::~Subscription() {
  const std::scoped_lock lock(events_.mutex_);
  std::erase(events_.subscriptions_, this);
  if (posted_) loop_.withdraw(*this);
}

void AsyncEvents::Subscription::catch_up() {
  events_.read();
  deliver();
}

void AsyncEvents::Subscription::run() {
  {
    const std::scoped_lock lock(events_.mutex_);
    posted_ = false;
  }
  deliver();
}

void AsyncEvents::Subscription::deliver() {
  std::unique_lock lock(events_.mutex_);
  const std::vector<AsyncEvent> events = std::exchange(pending_, {});
  lock.unlock();
  for (const AsyncEvent& event : events) on_event_(event);
}

}  // namespace keyhole::fabric::verbs
