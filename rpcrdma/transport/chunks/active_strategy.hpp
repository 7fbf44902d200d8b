#pragma once

#include <memory>
#include <string>

#include "keyhole/registration/strategy_registry.hpp"
#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"

namespace keyhole::transport {

/// The strategy of one connection, and the steps by which another takes its place.
class ActiveStrategy final : Completer {
 public:
  enum class Switch : std::uint8_t {
    done,
    waiting,         ///< for work requests that still name the old strategy's rkeys
    needs_reconnect  ///< since it changes the offer of remote invalidation
  };

  /// `request` is kept up to date, for the connections after this one. Throws std::system_error.
  ActiveStrategy(fabric::Endpoint& endpoint, Clock& clock, MemoryRegistry& memory,
                 StrategyRequest& request);

  Strategy& get() const noexcept { return *strategy_; }
  const StrategyChoice& choice() const noexcept { return choice_; }
  bool remote_invalidation() const noexcept { return invalidates(choice_); }

  /// To be called before each use of the strategy.
  void on_use() noexcept { settled_ = false; }
  /// Call it with no RPC in flight, and again while it returns Switch::waiting. Throws
  /// std::system_error, and changes nothing, if the device or the safety level rules `name` out.
  Switch switch_to(const std::string& name);

 private:
  void on_completion(const Completion& /*completion*/) override { awaits_barrier_ = false; }
  std::unique_ptr<Strategy> create(const StrategyChoice& choice) const;
  bool invalidates(const StrategyChoice& choice) const noexcept {
    return request_.remote_invalidation && choice.profile.remote_invalidation;
  }

  fabric::Endpoint& endpoint_;
  StrategyContext context_;
  StrategyRequest& request_;
  StrategyChoice choice_;
  std::unique_ptr<Strategy> strategy_;
  bool settled_ = true;  // nothing was posted after the last barrier
  bool awaits_barrier_ = false;
};

}  // namespace keyhole::transport
