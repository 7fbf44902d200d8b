#pragma once

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/io/task.hpp"
#include "support/connected.hpp"
#include "support/data.hpp"

namespace keyhole::test {

/// A task that has been started, and that the test can leave running.
template <class T>
struct Started {
  Started(io::OwnedLoop& owned, io::Task<T> work) : loop(owned), task(std::move(work)) {
    loop.loop().exclusively([&] {
      task.start(operation, [](void* flag) noexcept { *static_cast<bool*>(flag) = true; }, &ended);
    });
  }

  bool ends_within(Duration limit) {
    return loop.run_until([&] { return ended; }, limit);
  }
  std::error_code outcome() {
    return ends_within(patience) ? error_of([&] { task.result(); }) : errno_error(EINPROGRESS);
  }

  io::OwnedLoop& loop;
  io::Task<T> task;
  io::OperationId operation = io::new_operation_id();
  bool ended = false;
};

}  // namespace keyhole::test
