#pragma once

#include <memory>

#include "keyhole/rpcrdma/io/asio_loop.hpp"

/// Access to the io_context behind a loop that came from event_loop() or an OwnedLoop.
namespace keyhole::io {

/// As event_loop(), for a user that completes no Asio handlers.
EventLoop& server_loop(boost::asio::io_context& context);

/// A function and its argument, which unlike a std::function takes no allocation.
struct OutsideWork {
  void operator()() const { function(argument.get()); }

  void (*function)(void*);
  std::shared_ptr<void> argument;
};

/// On the loop. Makes this pass the last of the slice, and has the loop's thread call `work`
/// without holding the loop's lock.
void post_outside(EventLoop& loop, OutsideWork work);

/// From an OutsideWork: runs the jobs that it posted, and sends their replies before reading.
void resume_from_outside(EventLoop& loop);

/// Waits for one handler of the context, and runs it. Returns false if the context has stopped.
bool run_one_handler(EventLoop& loop);

}  // namespace keyhole::io
