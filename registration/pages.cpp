#include "keyhole/registration/pages.hpp"

#include <sys/mman.h>

#include <bit>
#include <cerrno>
#include <string>

#include "keyhole/registration/error.hpp"

namespace keyhole {
namespace {

constexpr std::size_t huge_page_size = 2 * MiB;

Extent map_anonymous(std::size_t size, int flags) noexcept {
  void* start =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return start == MAP_FAILED ? Extent() : Extent(static_cast<std::byte*>(start), size);
}

Extent map_or_throw(std::size_t size) {
  const Extent mapping = map_anonymous(size, 0);
  if (mapping.empty()) throw_errno("cannot map " + std::to_string(size) + " bytes");
  return mapping;
}

// The kernel uses a transparent huge page only at an address that is a multiple of its size.
Extent map_aligned_for_huge_pages(std::size_t size) {
  const Extent roomy = map_or_throw(size + huge_page_size);
  const std::uintptr_t start = address_of(roomy.data());
  const std::size_t lead = round_up(start, huge_page_size) - start;
  if (lead != 0) ::munmap(roomy.data(), lead);
  ::munmap(roomy.data() + lead + size, huge_page_size - lead);
  return roomy.subspan(lead, size);
}

}  // namespace

Pages::Pages(std::size_t size, HugePages huge_pages) {
  if (huge_pages == HugePages::off) {
    bytes_ = map_or_throw(round_up(size, page_size()));
    // Pinning one byte of a huge page would charge all of it to RLIMIT_MEMLOCK.
    ::madvise(bytes_.data(), bytes_.size(), MADV_NOHUGEPAGE);
    return;
  }
  size = round_up(size, huge_page_size);
  bytes_ = map_anonymous(size, MAP_HUGETLB | (std::countr_zero(huge_page_size) << MAP_HUGE_SHIFT));
  if (!bytes_.empty()) {
    backing_ = Backing::reserved_huge;
    return;
  }
  if (huge_pages == HugePages::required) {
    throw_if(
        explain(errno_error(ENOMEM), "too few huge pages are reserved; raise vm.nr_hugepages by " +
                                         std::to_string(size / huge_page_size)));
  }
  bytes_ = map_aligned_for_huge_pages(size);
  if (::madvise(bytes_.data(), size, MADV_HUGEPAGE) == 0) backing_ = Backing::transparent_huge;
}

void Pages::discard() const noexcept { ::madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

Pages::~Pages() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

}  // namespace keyhole
