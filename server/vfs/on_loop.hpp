#pragma once

#include <exception>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/server/vfs/node.hpp"

namespace keyhole::server {

/// Ends an operation that began on an event loop and could take long. Nothing has been changed, so
/// a worker can run it from its start.
class NeedsWorker : public std::exception {
 public:
  const char* what() const noexcept override { return "an operation needs a worker thread"; }
};

/// While it lives, the thread runs operations of the file layer for its event loop.
class OnLoop : NonMovable {
 public:
  OnLoop() noexcept;
  ~OnLoop();
};

/// These throw NeedsWorker if the thread is within an OnLoop: always, or if freeing the file's
/// pages would take over a millisecond or so.
void require_worker();
void require_worker_to_free(const Node& file);

/// The client has already applied its umask, so a thread that makes files must not apply the
/// server's too. Only the first call on a thread does anything.
void clear_umask_of_this_thread() noexcept;

}  // namespace keyhole::server
