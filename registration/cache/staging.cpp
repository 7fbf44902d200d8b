#include "keyhole/registration/cache/staging.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/util/numa.hpp"

namespace keyhole {
namespace {
constexpr std::size_t usual_slab_size = 256 * KiB;
}

Staging::Staging(ProtectionDomain& domain, Access access, std::size_t limit,
                 bool (*must_keep_one)(), Allowance allowance)
    : domain_(domain),
      access_(access),
      limit_(limit),
      allowance_(std::move(allowance)),
      idle_pins_(domain.idle_pins(), [this, must_keep_one] {
        release_idle(must_keep_one != nullptr && must_keep_one());
      }) {}

Staging::Block Staging::allocate(std::size_t size, std::error_code& error) {
  for (Slab& slab : slabs_) {
    if (Buffer buffer = slab.pool.try_allocate(size)) return {std::move(buffer), &slab.region};
  }
  if (size > limit_) {
    error = make_error(Errc::message_too_large);
    return {};
  }
  Slab* slab = add_slab(std::clamp(usual_slab_size, size, limit_), error);
  if (slab == nullptr && size < usual_slab_size) slab = add_slab(size, error);
  if (slab == nullptr) return {};
  return {slab->pool.try_allocate(size), &slab->region};
}

Staging::Slab* Staging::add_slab(std::size_t size, std::error_code& error) {
  if (!may_hold(capacity() + size)) release_idle();
  if (!may_hold(capacity() + size)) {
    error = make_error(Errc::busy);
    return nullptr;
  }
  // Built apart from slabs_, because registering may call release_idle().
  std::list<Slab> fresh;
  Slab& slab = fresh.emplace_back(size);
  const Extent memory = slab.pool.memory();
  numa::prefer(domain_.capabilities().numa_node, memory);
  slab.region = Region(domain_, Extents(&memory, 1), access_, error);
  if (!error) slabs_.splice(slabs_.end(), fresh);
  may_hold(capacity());
  return error ? nullptr : &slab;
}

std::size_t Staging::capacity() const noexcept {
  std::size_t total = 0;
  for (const Slab& slab : slabs_) total += slab.pool.memory().size();
  return total;
}

void Staging::release_idle(bool keep_largest) {
  if (slabs_.empty()) return;
  const auto size_of = [](const Slab& slab) { return slab.pool.memory().size(); };
  const Slab* kept = keep_largest ? &*std::ranges::max_element(slabs_, {}, size_of) : nullptr;
  slabs_.remove_if([kept](const Slab& slab) { return &slab != kept && slab.pool.unused(); });
  may_hold(capacity());
}

}  // namespace keyhole
