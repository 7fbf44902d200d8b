#include "keyhole/rpcrdma/fabric/verbs/context_reference.hpp"

#include <algorithm>
#include <span>

namespace keyhole::fabric::verbs {
namespace {

bool is_present(const ibv_device* device) {
  int count = 0;
  const Handle<ibv_device*, ibv_free_device_list> present(ibv_get_device_list(&count));
  if (!present) return false;
  const std::span devices(present.get(), static_cast<std::size_t>(count));
  return std::ranges::find(devices, device) != devices.end();
}

}  // namespace

// An id counts as a reference, and so does a list from rdma_get_devices(). The list is only for an
// address that leads to another device, since it opens every device and keeps each from going.
ContextReference::ContextReference(rdma_cm_id& bound) : device_(bound.verbs->device) {
  if (IdHandle id = bind_idle_id(io::Address(*rdma_get_local_addr(&bound)));
      id && id->verbs == bound.verbs) {
    idle_id_ = std::move(id);
  } else {
    all_contexts_.reset(rdma_get_devices(nullptr));
  }
}

// librdmacm notices that a device is gone only when it lists them again. Until it then closes the
// context, a driver that cannot revoke contexts, such as cxgb4 or rxe, cannot finish the removal.
ContextReference::~ContextReference() {
  if (!is_present(device_)) Contexts(rdma_get_devices(nullptr)).reset();
}

IdHandle bind_idle_id(const io::Address& address) {
  rdma_cm_id* created = nullptr;
  if (rdma_create_id(nullptr, &created, nullptr, RDMA_PS_TCP) != 0) return nullptr;
  IdHandle id(created);
  const io::Address any_port = address.with_port(0);
  auto* const native = const_cast<sockaddr*>(any_port.data());  // NOLINT(*-const-cast)
  if (rdma_bind_addr(created, native) != 0 || created->verbs == nullptr) return nullptr;
  return id;
}

}  // namespace keyhole::fabric::verbs
