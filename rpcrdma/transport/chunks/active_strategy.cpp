#include "keyhole/rpcrdma/transport/chunks/active_strategy.hpp"

namespace keyhole::transport {

ActiveStrategy::ActiveStrategy(fabric::Endpoint& endpoint, Clock& clock, MemoryRegistry& memory,
                               StrategyRequest& request)
    : endpoint_(endpoint),
      context_{*endpoint.domain(), endpoint, clock, memory, request.tuning},
      request_(request),
      choice_(choose_strategy(request, context_.domain)),
      strategy_(create(choice_)) {}

ActiveStrategy::Switch ActiveStrategy::switch_to(const std::string& name) {
  if (name == choice_.name) return Switch::done;
  if (awaits_barrier_) return Switch::waiting;
  if (!std::exchange(settled_, true)) {
    // Work requests complete in order, so the completion of a zero-length RDMA Write shows that
    // every earlier invalidation has run.
    awaits_barrier_ = true;
    fabric::WorkRequest barrier = fabric::empty_write;
    barrier.completer = this;
    endpoint_.post(barrier);
    return Switch::waiting;
  }

  StrategyRequest request = request_;
  request.name = name;
  StrategyChoice choice = choose_strategy(request, context_.domain);
  const bool reconnects = invalidates(choice) != remote_invalidation();
  if (!reconnects) {
    strategy_ = create(choice);
    choice_ = std::move(choice);
  }
  request_.name = name;
  return reconnects ? Switch::needs_reconnect : Switch::done;
}

std::unique_ptr<Strategy> ActiveStrategy::create(const StrategyChoice& choice) const {
  return request_.wrap ? request_.wrap(context_, choice.create) : choice.create(context_);
}

}  // namespace keyhole::transport
