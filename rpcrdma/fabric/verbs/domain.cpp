#include "keyhole/rpcrdma/fabric/verbs/domain.hpp"

#include <cstdio>
#include <cstdlib>

namespace keyhole::fabric::verbs {
namespace {

// A region up to this size is for a transfer, or for a connection's messages, and is about to be
// used. A larger one is a pool, most of which may never be touched.
constexpr std::size_t largest_prefetch = 4 * MiB;

std::error_code registration_error(int number) {
  // The kernel says EPERM when the limit is zero.
  if (number == ENOMEM || number == EPERM) return pin_budget::exhausted_error();
  if (number == EFAULT || number == EOPNOTSUPP) return make_error(Errc::unpinnable);
  // Under its fork protection, libibverbs fails like this on huge pages and on device memory.
  if (number == EINVAL && ibv_is_fork_initialized() == IBV_FORK_ENABLED)
    return make_error(Errc::unpinnable);
  return in_context("cannot register memory", errno_error(number));
}

}  // namespace

Domain::Domain(std::shared_ptr<Device> device, Capabilities capabilities,
               const EndpointOptions& options, IdlePins& idle_pins)
    : ProtectionDomain(std::move(capabilities), options.pinning.value_or(Pinning::pinned),
                       *options.counters, idle_pins),
      device_(std::move(device)),
      // An optional flag, which a device without relaxed ordering ignores.
      ordering_flags_(options.relaxed_ordering ? unsigned{IBV_ACCESS_RELAXED_ORDERING} : 0),
      pd_(ibv_alloc_pd(device_->context)) {
  require(pd_ != nullptr, "allocate a protection domain");
}

Domain::Registration Domain::register_memory(Extents extents, Access access,
                                             std::error_code& error) {
  unsigned flags = access_flags(access) | ordering_flags_;
  if (extents.empty() || pinning() == Pinning::on_demand) flags |= IBV_ACCESS_ON_DEMAND;
  // A null address with the greatest length asks for implicit on-demand paging.
  std::byte* const start = extents.empty() ? nullptr : extents.front().data();
  const std::size_t size = extents.empty() ? SIZE_MAX : extents.front().size();

  ibv_mr* region = ibv_reg_mr_iova2(pd_.get(), start, size, address_of(start), flags);
  if (region == nullptr) {
    error = registration_error(errno);
    return {};
  }
  if (pinning() == Pinning::on_demand && size <= largest_prefetch) prefetch(*region, access);
  return {RegionHandle{reinterpret_cast<std::uintptr_t>(region)}, LocalKey{region->lkey},
          RemoteKey{region->rkey}, address_of(start)};
}

// A fault that the peer meets costs it an RNR NAK and a pause. The advice is only a hint, so a
// failure is no error.
void Domain::prefetch(const ibv_mr& region, Access access) {
  if (device_->refusals.prefetch) return;
  ibv_sge whole{address_of(static_cast<std::byte*>(region.addr)),
                static_cast<std::uint32_t>(region.length), region.lkey};
  const auto advice = allows(access, Access::local_write) ? IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE
                                                          : IBV_ADVISE_MR_ADVICE_PREFETCH;
  const int failure = ibv_advise_mr(pd_.get(), advice, IBV_ADVISE_MR_FLAG_FLUSH, &whole, 1);
  if (failure == 0) ++counters().prefetches;
  if (failure == EOPNOTSUPP) device_->refusals.prefetch = true;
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
