#pragma once

#include <cstddef>
#include <cstdint>
#include <system_error>

#include "keyhole/registration/domain.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// A memory region (MR), with its lkey and rkey. Creating and destroying one are blocking calls.
/// The memory and the domain must outlive the region, which must outlive the windows bound to it.
class Region {
 public:
  Region() = default;

  /// Throws std::system_error on failure.
  Region(ProtectionDomain& domain, Extent extent, Access access);

  /// Puts `extents` under one rkey, end to end. Leaves the region empty on failure.
  Region(ProtectionDomain& domain, Extents extents, Access access, std::error_code& error);

  /// One rkey for all of the process's memory. It pins nothing.
  static Region address_space(ProtectionDomain& domain, Access access);

  Region(Region&& other) noexcept { swap(other); }
  Region& operator=(Region other) noexcept {
    swap(other);
    return *this;
  }
  ~Region();

  explicit operator bool() const noexcept { return domain_ != nullptr; }
  RegionHandle handle() const noexcept { return registration_.handle; }

  /// `part` must lie within the first extent.
  LocalSlice local(Extent part) const noexcept {
    return {part.data(), static_cast<std::uint32_t>(part.size()), registration_.local_key};
  }
  RemoteSlice remote(Extent part) const noexcept {
    return remote(address_of(part.data()) - start_, part.size());
  }

  /// `offset` counts through all the extents.
  RemoteSlice remote(std::size_t offset, std::size_t length) const noexcept {
    return {registration_.remote_key, static_cast<std::uint32_t>(length),
            registration_.address + offset};
  }

 private:
  [[gnu::visibility("hidden")]] std::error_code try_register(ProtectionDomain& domain,
                                                             Extents extents, Access access);
  void swap(Region& other) noexcept;

  ProtectionDomain* domain_ = nullptr;
  ProtectionDomain::Registration registration_;
  std::uintptr_t start_ = 0;
  PinCharge charge_;
  std::uint64_t exposed_bytes_ = 0;
};

}  // namespace keyhole

#pragma GCC visibility pop
