#pragma once

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/rpcrdma/fabric/verbs/handles.hpp"
#include "keyhole/rpcrdma/io/address.hpp"

namespace keyhole::fabric::verbs {

/// An id on the device that has the address. Null if none has it.
IdHandle bind_idle_id(const io::Address& address);

/// Keeps one of librdmacm's device contexts open. librdmacm closes that of a removed device with
/// its last id, which domains and queues may outlive.
class ContextReference : NonMovable {
 public:
  /// To the context of `bound`.
  explicit ContextReference(rdma_cm_id& bound);
  ~ContextReference();

 private:
  using Contexts = Handle<ibv_context*, rdma_free_devices>;

  ibv_device* device_;
  IdHandle idle_id_;
  Contexts all_contexts_;
};

}  // namespace keyhole::fabric::verbs
