#pragma once

#include "keyhole/client/core/buffer_queue.hpp"

namespace keyhole::client {

/// The memory that a session's files hold between them, until their writes are stable.
struct WriteBudget {
  std::size_t limit = 96 * MiB;
  std::size_t held = 0;
  io::WaitQueue freed;
};

/// The resources that the tasks of one session share and wait for.
struct SessionResources {
  SessionResources(io::EventLoop& loop, BufferPool& pool)
      : waiters(loop), buffer_queue(loop, pool, waiters) {}

  /// For tasks that wait for one another. The session's cancel() and close() reach them.
  io::Waiters waiters;
  BufferQueue buffer_queue;
  WriteBudget write_budget;
};

}  // namespace keyhole::client
