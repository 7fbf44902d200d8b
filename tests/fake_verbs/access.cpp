#include "access.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace fake_verbs {
namespace {

constexpr unsigned write_rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;

Region* find_region(const Domain& domain, std::uint32_t key) {
  auto* const region = domain.device().keys.find<Region>(key);
  const bool matches = region != nullptr && region->lkey == key && &region->domain == &domain;
  return matches && region->valid ? region : nullptr;
}

Window* find_bound_window(const QueuePair& queue_pair, std::uint32_t key) {
  auto* const window = queue_pair.device().keys.find<Window>(key);
  if (window == nullptr || window->key != key || !window->binding) return nullptr;
  if (window->narrow && window->binding->queue_pair != queue_pair.qp_num) return nullptr;
  return &window->domain == &queue_pair.domain ? window : nullptr;
}

bool add_piece(Grant& grant, Region& region, Range part, unsigned rights) {
  if (!region.range.contains(part)) return false;
  const Region::Paging paging = region.page_in(part, (rights & write_rights) != 0);
  grant.faulted |= paging == Region::Paging::faulted;
  grant.pieces.push_back(region.locate(part));
  return paging != Region::Paging::unmapped;
}

// Through the kernel, because like DMA it must be unseen by sanitizers, and must not crash on
// memory that was unmapped while it was registered. Such pages are skipped.
void copy_bytes(std::uint64_t from, std::uint64_t to, std::uint64_t length) {
  const auto vector = [&](std::uint64_t address) {
    return iovec{reinterpret_cast<void*>(address), length};  // NOLINT(performance-no-int-to-ptr)
  };
  const auto rest_of_page = [](std::uint64_t address) {
    return page_bytes() - address % page_bytes();
  };
  while (length != 0) {
    const iovec source = vector(from);
    const iovec target = vector(to);
    const long copied = ::syscall(SYS_process_vm_readv, ::gettid(), &target, 1, &source, 1, 0);
    if (copied < 0 && errno != EFAULT)
      abort_with("process_vm_readv failed: " + std::generic_category().message(errno));
    const std::uint64_t done = copied > 0
                                   ? static_cast<std::uint64_t>(copied)
                                   : std::min({length, rest_of_page(from), rest_of_page(to)});
    from += done;
    to += done;
    length -= done;
  }
}

}  // namespace

std::optional<Grant> access_locally(const Domain& domain, std::span<const ibv_sge> buffers,
                                    std::uint64_t length, unsigned rights) {
  Grant grant;
  for (const ibv_sge& buffer : buffers) {
    if (length == 0) break;
    const Range part{buffer.addr, std::min<std::uint64_t>(buffer.length, length)};
    Region* const region = find_region(domain, buffer.lkey);
    if (region == nullptr || !region->allows(rights) || !add_piece(grant, *region, part, rights))
      return std::nullopt;
    length -= part.length;
  }
  return grant;
}

std::optional<Grant> access_remotely(const QueuePair& responder, std::uint32_t key, Range range,
                                     unsigned right) {
  const Features& features = responder.device().profile.features;
  Grant grant;
  // The drivers' own empty transfers have arbitrary keys, so only key 0 is in doubt.
  if (range.length == 0 && (key != 0 || features.empty_write_key_0.works)) return grant;
  Region* region = find_region(responder.domain, key);
  if (region != nullptr && !region->allows(right)) return std::nullopt;
  if (const Window* const window = find_bound_window(responder, key)) {
    const Window::Binding& binding = *window->binding;
    if ((binding.access & right) == 0) return std::nullopt;
    if (features.window_bounds.works && !binding.range.contains(range)) return std::nullopt;
    region = &binding.region;
  }
  if (region == nullptr || !add_piece(grant, *region, range, right)) return std::nullopt;
  return grant;
}

void copy(const Grant& from, const Grant& to, std::uint64_t most) {
  auto next_target = to.pieces.begin();
  Range target;
  for (Range source : from.pieces) {
    while (source.length != 0 && most != 0) {
      if (target.length == 0) target = *next_target++;
      const std::uint64_t length = std::min({source.length, target.length, most});
      most -= length;
      copy_bytes(source.start, target.start, length);
      source = {source.start + length, source.length - length};
      target = {target.start + length, target.length - length};
    }
  }
}

bool bind_window(const QueuePair& queue_pair, const SendRequest::Bind& bind) {
  Device& device = queue_pair.device();
  auto* const window = device.keys.find<Window>(bind.new_key);
  if (window == nullptr || &window->domain != &queue_pair.domain) return false;
  if (window->narrow && window->binding) misuse("a bind of a type 2 window that is still bound");
  if (device.profile.quirks.binds_by_current_key && bind.window != window->key) return false;

  if (bind.range.length == 0 && !window->narrow) {
    window->binding.reset();
  } else {
    Region* const region = find_region(queue_pair.domain, bind.region);
    unsigned needed = IBV_ACCESS_MW_BIND;
    if ((bind.access & IBV_ACCESS_REMOTE_WRITE) != 0) needed |= IBV_ACCESS_LOCAL_WRITE;
    if (region == nullptr || !region->allows(needed) || !region->range.contains(bind.range))
      return false;
    window->binding.emplace(*region, bind.range, bind.access, queue_pair.qp_num);
  }
  window->key = bind.new_key;
  return true;
}

bool invalidate_locally(const QueuePair& queue_pair, std::uint32_t key) {
  const auto* const window = queue_pair.device().keys.find<Window>(key);
  if (window != nullptr && window->narrow && !window->binding)
    misuse("an invalidation of a window that is not bound, or was invalidated already");
  return invalidate_remotely(queue_pair, key);
}

bool invalidate_remotely(const QueuePair& responder, std::uint32_t key) {
  if (Window* const window = find_bound_window(responder, key);
      window != nullptr && window->narrow) {
    window->binding.reset();
    return true;
  }
  Region* const region = find_region(responder.domain, key);
  if (region == nullptr || !responder.device().profile.quirks.invalidates_regions) return false;
  region->valid = false;
  return true;
}

}  // namespace fake_verbs
