#pragma once

#include <array>
#include <functional>
#include <span>

#include "keyhole/rpcrdma/fabric/verbs/device_channel.hpp"

namespace keyhole::fabric::verbs {

/// A CQ that wakes the event loop through the channel, which must outlive it.
class CompletionQueue : NonMovable {
 public:
  /// Throws std::system_error.
  CompletionQueue(DeviceChannel& channel, int capacity, std::function<void()> on_ready);
  ~CompletionQueue();

  ibv_cq* native() const noexcept { return cq_.get(); }

  /// Valid until the next call.
  std::span<const ibv_wc> poll(std::error_code& error);

  /// Completions that came before this raise no event, so poll once more afterwards.
  void arm();

 private:
  friend class DeviceChannel;

  void on_event();
  void disarm() noexcept;

  DeviceChannel& channel_;
  CqHandle cq_;
  std::function<void()> on_ready_;
  bool armed_ = false;
  std::array<ibv_wc, 32> batch_{};
};

}  // namespace keyhole::fabric::verbs
