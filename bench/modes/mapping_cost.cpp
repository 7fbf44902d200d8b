#include "keyhole/bench/modes/mapping_cost.hpp"

#include "keyhole/registration/error.hpp"

namespace keyhole::bench {

void MappingCost::attach(StrategyRequest& request) {
  request.wrap = [this](const StrategyContext& context, const StrategyFactory& create) {
    std::unique_ptr<Strategy> strategy = create(context);
    connection_ = context.domain.weak_from_this();
    strategy_ = strategy.get();
    queue_ = &context.queue;
    return strategy;
  };
}

io::Task<double> MappingCost::measure(const Workload& workload, Arena& arena, Duration time) {
  using std::chrono::steady_clock;
  std::vector<Extent> buffers(workload.depth);
  std::size_t count = 0;
  const TimePoint start = steady_clock::now();
  do {
    if (connection_.expired()) throw_if(make_error(Errc::connection_lost));
    for (Extent& buffer : buffers) buffer = arena.take();
    map_and_unmap(buffers, workload.mix);
    count += mappings_.size();
    co_await io::suspend(*this);
    for (const Extent buffer : buffers) arena.give_back(buffer);
    throw_if(error_);
  } while (steady_clock::now() - start < time);
  co_return std::chrono::duration<double, std::micro>(steady_clock::now() - start).count() /
      static_cast<double>(count);
}

void MappingCost::map_and_unmap(std::span<const Extent> buffers, const Mix& mix) {
  mappings_.clear();
  for (const Extent& whole : buffers) {
    const Mix::Part& part = mix.part_for(issued_++);
    const Extent buffer = whole.first(part.size);
    std::error_code error;
    Mapping* mapping = strategy_->map(
        {Extents(&buffer, 1), part.writes ? Direction::peer_reads : Direction::peer_writes}, error);
    // Once one is mapped, the pin budget only lowers the depth, as it would for calls.
    if (mapping != nullptr) {
      mappings_.emplace_back(mapping, Outcome{.bytes_written = part.writes ? 0 : part.size});
    } else if (mappings_.empty()) {
      error_ = error;
    }
  }
  for (const auto& [mapping, outcome] : mappings_) {
    if (mapping->unmap(outcome, *this) == Mapping::Fence::pending) ++pending_;
  }
  if (pending_ == 0) queue_->settle_invalidations();  // or unawaited invalidations would pile up
}

// Even with no invalidation to await, the loop makes a pass, so that all strategies pay for one.
void MappingCost::start(std::coroutine_handle<> task, io::OperationId /*operation*/) {
  task_ = task;
  if (pending_ == 0) loop_.post(*this);
}

void MappingCost::on_completion(const Completion& completion) {
  if (!completion.ok()) error_ = make_error(Errc::connection_lost);
  if (--pending_ == 0) loop_.post(*this);
}

}  // namespace keyhole::bench
