#pragma once

#include <memory>

#include "keyhole/rpcrdma/io/event_loop.hpp"

/// Access to the io_context behind a loop that came from event_loop() or an OwnedLoop.
namespace keyhole::io {

/// On the loop. Ends its passes with this one, and has its context call `work(argument.get())`.
void post_outside(EventLoop& loop, std::shared_ptr<void> argument, void (*work)(void*));

/// Waits for one handler of the context, and runs it. Returns false if the context has stopped.
bool run_one_handler(EventLoop& loop);

}  // namespace keyhole::io
