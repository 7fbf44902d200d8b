#include "keyhole/registration/region.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/util/trace.hpp"

namespace keyhole {

Region::Region(ProtectionDomain& domain, Extent extent, Access access) {
  std::error_code error;
  *this = Region(domain, Extents(&extent, 1), access, error);
  throw_if(error);
}

Region::Region(ProtectionDomain& domain, Extents extents, Access access, std::error_code& error) {
  // Checked here, because register_memory() takes an empty list to mean the whole address space.
  if (extents.empty() || std::ranges::any_of(extents, &Extent::empty)) {
    error = explain(errno_error(EINVAL), "a region cannot be empty");
    return;
  }
  if (extents.size() > 1 && !domain.capabilities().page_lists) {
    error = make_error(Errc::unsupported, domain.capabilities().device +
                                              " cannot put scattered memory under one key; "
                                              "register each extent by itself");
    return;
  }
  error = try_register(domain, extents, access);
  if (error && error == Errc::pin_limit) {
    domain.idle_pins().release_all();
    error = try_register(domain, extents, access);
    if (error) domain.idle_pins().ask_others();  // for the next attempt
  }
}

Region Region::address_space(ProtectionDomain& domain, Access access) {
  if (!domain.capabilities().address_space_region) {
    throw_error(Errc::unsupported,
                domain.capabilities().device + " cannot register a whole address space");
  }
  Region region;
  throw_if(region.try_register(domain, {}, access));
  return region;
}

Region::~Region() {
  if (domain_ == nullptr) return;
  domain_->deregister(registration_.handle);
  ++domain_->counters().deregistrations;
  domain_->exposed_bytes_ -= exposed_bytes_;
  if (exposed_bytes_ != 0)
    KEYHOLE_TRACE(key_death, static_cast<std::uint32_t>(registration_.remote_key));
}

std::error_code Region::try_register(ProtectionDomain& domain, Extents extents, Access access) {
  PinCharge charge;
  if (domain.pinning() == Pinning::pinned && !extents.empty()) {
    std::size_t bytes = 0;
    for (const Extent extent : extents) bytes += whole_pages(extent).size();
    charge = PinCharge::take(bytes);
    if (!charge) return pin_budget::exhausted_error();
  }
  if (allows(access, Access::remote_write)) access = access | Access::local_write;

  std::error_code error;
  registration_ = domain.register_memory(extents, access, error);
  if (error) return error;

  domain_ = &domain;
  start_ = extents.empty() ? 0 : address_of(extents.front().data());
  ++domain.counters().registrations;
  if (charge) ++domain.counters().pins;
  charge_ = std::move(charge);
  if (allows(access, Access::remote_read) || allows(access, Access::remote_write)) {
    exposed_bytes_ = extents.empty() ? std::uint64_t{1} << 47U : total_size(extents);
    domain.exposed_bytes_ += exposed_bytes_;
    KEYHOLE_TRACE(key_birth, static_cast<std::uint32_t>(registration_.remote_key), exposed_bytes_,
                  allows(access, Access::remote_write));
  }
  return error;
}

void Region::swap(Region& other) noexcept {
  std::swap(domain_, other.domain_);
  std::swap(registration_, other.registration_);
  std::swap(start_, other.start_);
  std::swap(charge_, other.charge_);
  std::swap(exposed_bytes_, other.exposed_bytes_);
}

}  // namespace keyhole
