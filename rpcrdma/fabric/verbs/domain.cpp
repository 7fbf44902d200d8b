#include "keyhole/rpcrdma/fabric/verbs/domain.hpp"

#include <cstdio>
#include <cstdlib>

namespace keyhole::fabric::verbs {
namespace {

std::error_code registration_error(int number) {
  // The kernel says EPERM when the limit is zero.
  if (number == ENOMEM || number == EPERM) return pin_budget::exhausted_error();
  if (number == EFAULT || number == EOPNOTSUPP) return make_error(Errc::unpinnable);
  return in_context("cannot register memory", errno_error(number));
}

}  // namespace

unsigned access_flags(Access access) noexcept {
  unsigned flags = 0;
  if (allows(access, Access::local_write)) flags |= IBV_ACCESS_LOCAL_WRITE;
  if (allows(access, Access::remote_read)) flags |= IBV_ACCESS_REMOTE_READ;
  if (allows(access, Access::remote_write)) flags |= IBV_ACCESS_REMOTE_WRITE;
  if (allows(access, Access::bind)) flags |= IBV_ACCESS_MW_BIND;
  return flags;
}

Domain::Domain(ibv_context* context, Capabilities capabilities, Pinning pinning, Counters& counters,
               IdlePins& idle_pins)
    : ProtectionDomain(std::move(capabilities), pinning, counters, idle_pins),
      pd_(ibv_alloc_pd(context)) {
  require(pd_ != nullptr, "allocate a protection domain");
}

Domain::Registration Domain::register_memory(Extents extents, Access access,
                                             std::error_code& error) {
  unsigned flags = access_flags(access);
  if (extents.empty() || pinning() == Pinning::on_demand) flags |= IBV_ACCESS_ON_DEMAND;
  // A null address with the greatest length asks for implicit on-demand paging.
  std::byte* const start = extents.empty() ? nullptr : extents.front().data();
  const std::size_t size = extents.empty() ? SIZE_MAX : extents.front().size();

  ibv_mr* region = ibv_reg_mr_iova2(pd_.get(), start, size, address_of(start), flags);
  if (region == nullptr) {
    error = registration_error(errno);
    return {};
  }
  return {RegionHandle{reinterpret_cast<std::uintptr_t>(region)}, LocalKey{region->lkey},
          RemoteKey{region->rkey}, address_of(start)};
}

// ibv_dereg_mr() fails only while a window is bound to the region, which Region's contract forbids.
// The memory would then be reused while the peer can still reach it, so the process aborts.
void Domain::deregister(RegionHandle region) noexcept {
  const int failure = ibv_dereg_mr(region_of(region));
  if (failure == EBUSY || failure == EINVAL) {
    static_cast<void>(std::fputs("keyhole: a region was destroyed before its windows\n", stderr));
    std::abort();
  }
}

Domain::Key Domain::allocate_key(KeyKind kind, std::error_code& error) {
  auto state = std::make_unique<WindowState>();
  state->window.reset(
      ibv_alloc_mw(pd_.get(), kind == KeyKind::wide_window ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2));
  if (!state->window) {
    error = errno == ENOMEM ? make_error(Errc::busy)
                            : in_context("cannot allocate a memory window", errno_error(errno));
    return {};
  }
  state->planned_key = state->window->rkey;
  const RemoteKey value{state->planned_key};
  return {KeyHandle{reinterpret_cast<std::uintptr_t>(state.release())}, value};
}

RemoteKey Domain::next_value(const Key& key) noexcept {
  WindowState& state = window_of(key.handle);
  state.planned_key = ibv_inc_rkey(state.planned_key);
  return RemoteKey{state.planned_key};
}

void Domain::free_key(KeyHandle key) noexcept { delete &window_of(key); }

}  // namespace keyhole::fabric::verbs
