#pragma once

#include "keyhole/rpcrdma/io/task.hpp"

namespace keyhole::io {

/// Starts a task that nobody awaits, and destroys it when it ends. It must catch what it throws,
/// and keep alive what it uses.
inline void detach(Task<> task, OperationId operation = new_operation_id()) {
  auto* const owned = new Task<>(std::move(task));
  const auto on_done = [](void* context) noexcept {
    auto* const done = static_cast<Task<>*>(context);
    done->result();
    delete done;
  };
  owned->start(operation, on_done, owned);
}

}  // namespace keyhole::io
