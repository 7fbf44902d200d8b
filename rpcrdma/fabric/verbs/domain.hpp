#pragma once

#include "keyhole/registration/domain.hpp"
#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/verbs/device.hpp"

namespace keyhole::fabric::verbs {

/// What a KeyHandle of this fabric points to.
struct WindowState {
  WindowHandle window;
  /// The rkey that the window will have once all its posted work requests have run.
  std::uint32_t planned_key = 0;
  /// The region it was last bound to. rxe's provider reads one even for an unbind.
  ibv_mr* parent = nullptr;
  /// The wr_id of its latest bind.
  std::uint64_t last_bind = 0;
};

inline WindowState& window_of(KeyHandle handle) noexcept {
  return *reinterpret_cast<WindowState*>(handle);  // NOLINT(*-no-int-to-ptr)
}

inline ibv_mr* region_of(RegionHandle handle) noexcept {
  return reinterpret_cast<ibv_mr*>(handle);  // NOLINT(*-no-int-to-ptr)
}

inline unsigned access_flags(Access access) noexcept {
  unsigned flags = 0;
  if (allows(access, Access::local_write)) flags |= IBV_ACCESS_LOCAL_WRITE;
  if (allows(access, Access::remote_read)) flags |= IBV_ACCESS_REMOTE_READ;
  if (allows(access, Access::remote_write)) flags |= IBV_ACCESS_REMOTE_WRITE;
  if (allows(access, Access::bind)) flags |= IBV_ACCESS_MW_BIND;
  return flags;
}

class Domain final : public ProtectionDomain {
 public:
  /// Of `options`, it reads the counters, the pinning and the ordering. Throws std::system_error.
  Domain(std::shared_ptr<Device> device, Capabilities capabilities, const EndpointOptions& options,
         IdlePins& idle_pins);

  ibv_pd* native() const noexcept { return pd_.get(); }

  Registration register_memory(Extents extents, Access access, std::error_code& error) override;
  void deregister(RegionHandle region) noexcept override;
  Key allocate_key(KeyKind kind, std::error_code& error) override;
  RemoteKey next_value(const Key& key) noexcept override;
  void free_key(KeyHandle key) noexcept override;

 private:
  void prefetch(const ibv_mr& region, Access access);

  std::shared_ptr<Device> device_;
  unsigned ordering_flags_;
  PdHandle pd_;
};

}  // namespace keyhole::fabric::verbs
