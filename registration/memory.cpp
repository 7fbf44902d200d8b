#include "keyhole/registration/memory.hpp"

#include <unistd.h>

#include <algorithm>

namespace keyhole {

std::size_t page_size() noexcept {
  static const auto size = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  return size;
}

Extent whole_pages(Extent extent) noexcept {
  const std::size_t mask = page_size() - 1;
  const std::size_t lead = address_of(extent.data()) & mask;
  return {extent.data() - lead, (lead + extent.size() + mask) & ~mask};
}

void gather(Extents from, std::byte* to) noexcept {
  for (const Extent extent : from) to = std::copy_n(extent.data(), extent.size(), to);
}

void scatter(std::span<const std::byte> from, Extents to) noexcept {
  for (const Extent extent : to) {
    const std::size_t length = std::min(from.size(), extent.size());
    std::copy_n(from.data(), length, extent.data());
    from = from.subspan(length);
  }
}

}  // namespace keyhole
