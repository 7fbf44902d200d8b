#include "keyhole/rpcrdma/fabric/verbs/async_events.hpp"

#include <poll.h>

#include <mutex>
#include <unordered_map>

#include "keyhole/registration/util/immortal.hpp"

namespace keyhole::fabric::verbs {
namespace {

struct Failures {
  std::mutex mutex;
  std::unordered_map<const ibv_qp*, std::optional<ibv_event_type>> of_queue_pair;
};

bool is_queue_pair_error(ibv_event_type type) {
  return type == IBV_EVENT_QP_FATAL || type == IBV_EVENT_QP_REQ_ERR ||
         type == IBV_EVENT_QP_ACCESS_ERR;
}

}  // namespace

QueuePairEvents::QueuePairEvents(ibv_qp* queue_pair) : queue_pair_(queue_pair) {
  auto& failures = immortal<Failures>();
  const std::scoped_lock lock(failures.mutex);
  failures.of_queue_pair.try_emplace(queue_pair_);
}

QueuePairEvents::~QueuePairEvents() {
  auto& failures = immortal<Failures>();
  const std::scoped_lock lock(failures.mutex);
  failures.of_queue_pair.erase(queue_pair_);
}

std::optional<ibv_event_type> QueuePairEvents::failure() const {
  auto& failures = immortal<Failures>();
  const std::scoped_lock lock(failures.mutex);
  ibv_context* const context = queue_pair_->context;
  pollfd pending{.fd = context->async_fd, .events = POLLIN};
  ibv_async_event event{};
  while (::poll(&pending, 1, 0) > 0 && ibv_get_async_event(context, &event) == 0) {
    if (is_queue_pair_error(event.event_type)) {
      const auto known = failures.of_queue_pair.find(event.element.qp);
      if (known != failures.of_queue_pair.end() && !known->second) known->second = event.event_type;
    }
    ibv_ack_async_event(&event);
  }
  return failures.of_queue_pair.at(queue_pair_);
}

}  // namespace keyhole::fabric::verbs
