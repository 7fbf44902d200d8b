#pragma once

#include <memory>

#include "keyhole/bench/modes/load.hpp"
#include "keyhole/registration/strategy_registry.hpp"

namespace keyhole::bench {

/// Times map and unmap alone, on the strategy of a live connection that has no call in flight.
class MappingCost final : io::Job, Completer {
 public:
  explicit MappingCost(io::EventLoop& loop) : loop_(loop) {}

  /// Hooks `request`, so that this can use the strategy of a connection that is made with it.
  void attach(StrategyRequest& request);
  /// In microseconds for each I/O, at the workload's depth, with revocation done by this side.
  io::Task<double> measure(const Workload& workload, Arena& arena, Duration time);

  void start(std::coroutine_handle<> task, io::OperationId operation);

 private:
  void run() override { task_.resume(); }
  void on_completion(const Completion& completion) override;
  void map_and_unmap(std::span<const Extent> buffers, const Mix& mix);

  io::EventLoop& loop_;
  std::weak_ptr<ProtectionDomain> connection_;  // the next two are valid while this lives
  Strategy* strategy_ = nullptr;
  KeyQueue* queue_ = nullptr;
  std::vector<std::pair<Mapping*, Outcome>> mappings_;
  std::uint32_t issued_ = 0;
  std::size_t pending_ = 0;
  std::error_code error_;
  std::coroutine_handle<> task_;
};

}  // namespace keyhole::bench
