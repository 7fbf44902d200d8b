#pragma once

#include <infiniband/verbs.h>

#include <optional>

#include "keyhole/registration/non_movable.hpp"

namespace keyhole::fabric::verbs {

/// Finds out why a queue pair has failed, when none of its work requests is to blame. The device
/// says so in an asynchronous event, on one descriptor that all of the process's loops share.
class QueuePairEvents : NonMovable {
 public:
  /// `queue_pair` must outlive it.
  explicit QueuePairEvents(ibv_qp* queue_pair);
  ~QueuePairEvents();

  /// The first asynchronous error that the device has reported for the QP, if any.
  std::optional<ibv_event_type> failure() const;

 private:
  ibv_qp* queue_pair_;
};

}  // namespace keyhole::fabric::verbs
