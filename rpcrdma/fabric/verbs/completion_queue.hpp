#pragma once

#include <array>
#include <functional>
#include <span>

#include "keyhole/rpcrdma/fabric/verbs/handles.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"

namespace keyhole::fabric::verbs {

/// A CQ with a completion channel of its own, through which it wakes the event loop.
class CompletionQueue : NonMovable {
 public:
  /// Throws std::system_error.
  CompletionQueue(io::EventLoop& loop, ibv_context* context, int capacity,
                  std::function<void()> on_ready);

  ibv_cq* native() const noexcept { return cq_.get(); }

  /// Valid until the next call.
  std::span<const ibv_wc> poll(std::error_code& error);

  /// Completions that came before this raise no event, so poll once more afterwards.
  void arm();

 private:
  void on_event();

  CompletionChannelHandle channel_;
  CqHandle cq_;
  std::function<void()> on_ready_;
  std::unique_ptr<io::Watch> watch_;
  bool armed_ = false;
  std::array<ibv_wc, 32> batch_{};
};

}  // namespace keyhole::fabric::verbs
