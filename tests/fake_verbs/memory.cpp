#include "memory.hpp"

#include <sys/mman.h>

#include <climits>
#include <span>

namespace fake_verbs {
namespace {

constexpr unsigned remote_changes = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;

Range whole_pages(Range memory) {
  const std::uint64_t mask = page_bytes() - 1;
  const std::uint64_t start = memory.start & ~mask;
  return {start, ((memory.start + memory.length + mask) & ~mask) - start};
}

// Faults the pages in as get_user_pages() does, and fails where that would.
bool populate(Range pages, bool writing) {
  void* const start = reinterpret_cast<void*>(pages.start);  // NOLINT(performance-no-int-to-ptr)
  return ::madvise(start, pages.length, writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0;
}

int pin(Range memory, unsigned access, Charge& charge) {
  const Range pages = whole_pages(memory);
  if (const int failure = charge.add(pages.length); failure != 0) return failure;
  const bool writing = (access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)) != 0;
  return populate(pages, writing) ? 0 : EFAULT;
}

int check_registration(const Device& device, Range memory, unsigned access) {
  const Profile& profile = device.profile;
  if (const int failure = device.admits(device.in_use.regions, profile.limits.max_mr); failure != 0)
    return failure;
  if ((access & remote_changes) != 0 && (access & IBV_ACCESS_LOCAL_WRITE) == 0) return EINVAL;
  if ((access & IBV_ACCESS_ON_DEMAND) != 0) {
    if (!profile.features.on_demand_paging.works) return EOPNOTSUPP;
    if (memory.start == 0 && memory.length == SIZE_MAX)
      return profile.features.implicit_on_demand_paging.works ? 0 : EOPNOTSUPP;
  }
  const bool wraps = memory.start + memory.length < memory.start;
  return memory.length == 0 || memory.length > profile.limits.max_mr_size || wraps ? EINVAL : 0;
}

}  // namespace

Domain::Domain(Context& opened)
    : ibv_pd{.context = &opened.context}, ContextUse(opened), counted_(device().in_use.domains) {}

Region::Region(Domain& parent, void* memory, Range presented, unsigned rights, Charge charge)
    : ibv_mr{.context = parent.context, .pd = &parent, .addr = memory, .length = presented.length},
      domain(parent),
      range(presented),
      access(rights),
      charge_(std::move(charge)),
      domain_use_(parent.users),
      counted_(parent.device().in_use.regions) {
  Device& device = domain.device();
  lkey = rkey = device.keys.issue(this, device.profile.quirks.reuses_region_keys);
}

Region::~Region() {
  Device& device = domain.device();
  device.keys.revoke(lkey, device.profile.quirks.reuses_region_keys);
}

Range Region::locate(Range part) const {
  return {reinterpret_cast<std::uintptr_t>(addr) + (part.start - range.start), part.length};
}

Region::Paging Region::page_in(Range part, bool writing) {
  if (!allows(IBV_ACCESS_ON_DEMAND) || part.length == 0) return Paging::present;
  const Range pages = whole_pages(locate(part));
  if (!populate(pages, writing)) return Paging::unmapped;
  bool faulted = false;
  for (std::uint64_t page = pages.start; page < pages.start + pages.length; page += page_bytes()) {
    faulted |= readable_pages_.insert(page).second;
    faulted |= writing && writable_pages_.insert(page).second;
  }
  return faulted ? Paging::faulted : Paging::present;
}

Window::Window(Domain& parent, ibv_mw_type asked)
    : ibv_mw{.context = parent.context, .pd = &parent, .type = asked},
      domain(parent),
      narrow(asked == IBV_MW_TYPE_2 && !parent.device().profile.quirks.binds_type_2_as_type_1),
      key(parent.device().keys.issue(this, false)),
      domain_use_(parent.users),
      counted_(parent.device().in_use.windows) {
  rkey = key;
}

Window::~Window() { domain.device().keys.revoke(key, false); }

ibv_mw* allocate_window(ibv_pd* handle, ibv_mw_type type) {
  const Lock lock;
  Domain& domain = live<Domain>().at(handle);
  const Device& device = domain.device();
  const Profile& profile = device.profile;
  const bool as_type_1 = type == IBV_MW_TYPE_1 || profile.quirks.binds_type_2_as_type_1;
  if (!(as_type_1 ? profile.features.window_type_1 : profile.features.window_type_2).works)
    return refuse(EOPNOTSUPP);
  const int limit = profile.limits.max_mw != 0 ? profile.limits.max_mw : INT_MAX;  // mlx4 gives 0
  if (const int failure = device.admits(device.in_use.windows, limit); failure != 0)
    return refuse(failure);
  return &live<Window>().create(domain, type);
}

int free_window(ibv_mw* handle) {
  const Lock lock;
  live<Window>().destroy(live<Window>().at(handle));
  return 0;
}

int advise_region(ibv_pd* handle, ibv_advise_mr_advice advice, std::uint32_t /*flags*/,
                  ibv_sge* list, std::uint32_t count) {
  const Lock lock;
  const Domain& domain = live<Domain>().at(handle);
  if (!domain.device().profile.features.prefetch.works) return EOPNOTSUPP;
  const bool writing = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
  for (const ibv_sge& element : std::span(list, count)) {
    Region* const region = domain.device().keys.find<Region>(element.lkey);
    if (region == nullptr || region->lkey != element.lkey) return ENOENT;
    if (!region->allows(IBV_ACCESS_ON_DEMAND)) return EINVAL;
    if (&region->domain != &domain || (writing && !region->allows(IBV_ACCESS_LOCAL_WRITE)))
      return EPERM;
    const Range part{element.addr, element.length};
    if (!region->range.contains(part) || region->page_in(part, writing) == Region::Paging::unmapped)
      return EFAULT;
  }
  ++tally().prefetches;
  return 0;
}

}  // namespace fake_verbs

using namespace fake_verbs;

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  const Lock lock;
  Context& opened = Context::of(context);
  const Device& device = opened.device;
  if (const int failure = device.admits(device.in_use.domains, device.profile.limits.max_pd);
      failure != 0)
    return refuse(failure);
  return &live<Domain>().create(opened);
}

int ibv_dealloc_pd(ibv_pd* pd) {
  const Lock lock;
  const Domain& domain = live<Domain>().at(pd);
  if (domain.users != 0) misuse("ibv_dealloc_pd of a domain that has regions, windows or queues");
  live<Domain>().destroy(domain);
  return 0;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, size_t length, uint64_t iova, unsigned access) {
  const Lock lock;
  Domain& domain = live<Domain>().at(pd);
  the<ForkSupport>().too_late = true;
  const Range memory{reinterpret_cast<std::uintptr_t>(addr), length};
  Charge charge;
  int failure = check_registration(domain.device(), memory, access);
  if (failure == 0 && (access & IBV_ACCESS_ON_DEMAND) == 0) failure = pin(memory, access, charge);
  if (failure != 0) return refuse(failure);
  ++tally().registrations;
  tally().access_flags |= access;
  return &live<Region>().create(domain, addr, Range{iova, length}, access, std::move(charge));
}

#undef ibv_reg_mr
ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, size_t length, int access) {
  return ibv_reg_mr_iova2(pd, addr, length, reinterpret_cast<std::uintptr_t>(addr),
                          static_cast<unsigned>(access));
}

int ibv_dereg_mr(ibv_mr* mr) {
  const Lock lock;
  const Region& region = live<Region>().at(mr);
  if (region.bound_windows != 0) {
    if (region.domain.device().works())
      misuse("ibv_dereg_mr of a region with a window bound to it");
    live<Window>().each([&](Window& window) {
      if (window.binding && &window.binding->region == &region) window.binding.reset();
    });
  }
  ++tally().deregistrations;
  live<Region>().destroy(region);
  return 0;
}

int ibv_fork_init() {
  const Lock lock;
  ++tally().fork_inits;
  auto& support = the<ForkSupport>();
  if (support.status != IBV_FORK_DISABLED) return 0;
  if (support.too_late) return EINVAL;
  support.status = IBV_FORK_ENABLED;
  return 0;
}

ibv_fork_status ibv_is_fork_initialized() {
  const Lock lock;
  return the<ForkSupport>().status;
}
