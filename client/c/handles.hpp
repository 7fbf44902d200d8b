#pragma once

// What stands behind the opaque types of keyhole.h.

#include "keyhole/client/core/types.hpp"
#include "keyhole/client/keyhole.h"
#include "keyhole/client/session.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/registration/util/fifo.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"

// NOLINTBEGIN(readability-identifier-naming)

struct keyhole_client {
  struct Finished {
    keyhole_completion completion{};
    std::error_code error;
  };

  explicit keyhole_client(keyhole::Url url) : session(loop.loop(), std::move(url)) {}

  template <class T>
  T run(keyhole::io::Task<T> task) {
    session.require_own_process();
    return keyhole::io::run_task(loop, std::move(task));
  }

  // Declared before the session, whose destructor ends the requests and so uses these.
  keyhole::Fifo<Finished> finished;
  std::size_t in_flight = 0;
  keyhole::io::OperationId requests = keyhole::io::new_operation_id();

  keyhole::io::OwnedLoop loop;
  keyhole::client::Session session;
};

struct keyhole_file {
  keyhole_client& client;
  keyhole::File file;
};

struct keyhole_memory {
  keyhole::RegisteredMemory registered;
};

// NOLINTEND(readability-identifier-naming)

namespace keyhole::client {

/// Keeps the message for keyhole_last_error(), and returns the negative errno value.
int report(std::error_code error) noexcept;

/// The same for the exception that is being handled.
int report_exception() noexcept;

/// Returns what `body` does, or 0 if that is nothing. No exception may reach C.
template <class Body>
auto for_c(const Body& body) noexcept {
  using Result = std::conditional_t<std::is_void_v<decltype(body())>, int, decltype(body())>;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return 0;
    } else {
      return body();
    }
  } catch (...) {
    return Result{report_exception()};
  }
}

template <class... Pointers>
void require_given(Pointers... pointers) {
  if (((pointers == nullptr) || ...)) throw_if(explain(errno_error(EINVAL), "an argument is NULL"));
}

keyhole_attributes to_c(const FileAttributes& attributes) noexcept;

}  // namespace keyhole::client
