#pragma once

#include <functional>
#include <memory>

#include "keyhole/rpcrdma/io/event_loop.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

#pragma GCC visibility push(default)

namespace keyhole::io {

/// The event loop that `context` runs. It lives as long as the context, and sleeps in its reactor.
EventLoop& event_loop(boost::asio::io_context& context);

/// An io_context and its event loop, for code that has no other use for Asio.
class OwnedLoop : NonMovable {
 public:
  OwnedLoop();
  ~OwnedLoop();

  boost::asio::io_context& context() noexcept { return *context_; }
  EventLoop& loop() noexcept { return loop_; }

  /// Runs until stop() is called, from any thread. If it has been already, this returns at once.
  void run();
  void stop();

  /// Does the work that is due, without waiting for more.
  void poll();
  /// Runs until `done` returns true, which it is asked after each pass, or for `limit`. Returns
  /// what `done` last returned.
  bool run_until(const std::function<bool()>& done, Duration limit);

 private:
  std::unique_ptr<boost::asio::io_context> context_;
  EventLoop& loop_;
};

}  // namespace keyhole::io

#pragma GCC visibility pop
