#include "keyhole/rpcrdma/fabric/verbs/device.hpp"

#include <map>
#include <mutex>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/seam/window_probe.hpp"

namespace keyhole::fabric::verbs {

Device::Device(ibv_context* opened) : context(opened) {
  ibv_device_attr_ex attributes{};
  if (const int failure = ibv_query_device_ex(context, nullptr, &attributes); failure != 0) {
    throw_if(in_context("cannot query the RDMA device", errno_error(failure)));
  }
  limits = attributes.orig_attr;

  constexpr std::uint32_t all_operations =
      IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ;
  const ibv_odp_caps& odp = attributes.odp_caps;
  on_demand_paging = (odp.general_caps & IBV_ODP_SUPPORT) != 0 &&
                     (odp.per_transport_caps.rc_odp_caps & all_operations) == all_operations;

  const auto has = [&](unsigned flags) { return (limits.device_cap_flags & flags) != 0; };
  const bool iwarp = context->device->transport_type == IBV_TRANSPORT_IWARP;
  capabilities = {.device = ibv_get_device_name(context->device),
                  .wide_windows = limits.max_mw > 0 && has(IBV_DEVICE_MEM_WINDOW),
                  .narrow_windows = limits.max_mw > 0 && has(IBV_DEVICE_MEM_WINDOW_TYPE_2A |
                                                             IBV_DEVICE_MEM_WINDOW_TYPE_2B),
                  .address_space_region =
                      on_demand_paging && (odp.general_caps & IBV_ODP_SUPPORT_IMPLICIT) != 0,
                  .sends_invalidation = has(IBV_DEVICE_MEM_MGT_EXTENSIONS),
                  .exposes_read_sink = iwarp,
                  .iwarp = iwarp};
}

// siw's provider takes one mmap offset, 576 KiB, to mean failure. Offsets are given out first fit,
// so a process whose next queue lands there can make no more. A CQ of 1 MiB, which is never used or
// destroyed, occupies that offset.
void prepare_for_queues(const Device& device) {
  constexpr std::uint32_t siw_vendor = 0x626d74;
  constexpr int entries = 32768;
  if (device.limits.vendor_id != siw_vendor) return;
  static std::mutex mutex;
  static auto& covers = *new std::map<ibv_context*, ibv_cq*>;
  const std::scoped_lock lock(mutex);
  ibv_cq*& cover = covers[device.context];
  if (cover == nullptr) cover = ibv_create_cq(device.context, entries, nullptr, nullptr, 0);
}

void probe_windows(Capabilities& capabilities, const io::Address& local, Pinning pinning) {
  if (!capabilities.wide_windows && !capabilities.narrow_windows) return;

  static std::mutex mutex;
  static std::map<std::pair<std::string, Pinning>, WindowFindings> known;
  const std::scoped_lock lock(mutex);
  const std::pair key(capabilities.device, pinning);
  if (!known.contains(key)) {
    try {
      known[key] = fabric::probe_windows(Kind::verbs, local, pinning);
    } catch (const std::system_error&) {
      return;  // not remembered, since the cause may pass
    }
  }
  capabilities.window_bounds = known[key].bounds_enforced;
  capabilities.window_cost = known[key].cost;
  capabilities.reports_invalidation = known[key].invalidation_reported;
}

}  // namespace keyhole::fabric::verbs
