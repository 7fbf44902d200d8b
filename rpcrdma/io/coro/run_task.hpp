#pragma once

#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/io/task.hpp"

namespace keyhole::io {

/// Runs `loop` on this thread until `task` is done, and returns or throws what the task did.
template <class T>
T run_task(OwnedLoop& loop, Task<T> task) {
  bool done = false;
  loop.loop().exclusively([&] {
    task.start(
        new_operation_id(), [](void* flag) noexcept { *static_cast<bool*>(flag) = true; }, &done);
  });
  loop.run_until([&] { return done; }, Duration::max());
  return task.result();
}

}  // namespace keyhole::io
