#pragma once

#include <cstdint>
#include <memory>
#include <system_error>
#include <utility>

#include "keyhole/registration/capabilities.hpp"
#include "keyhole/registration/counters.hpp"
#include "keyhole/registration/keys.hpp"
#include "keyhole/registration/non_movable.hpp"
#include "keyhole/registration/pin_budget.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// A fabric's own name for one of its regions.
enum class RegionHandle : std::uintptr_t {};
/// A fabric's own name for one of its windows or fast regions.
enum class KeyHandle : std::uintptr_t {};

/// The kinds of rkey that work requests validate and invalidate: a type 1 (wide) memory window, a
/// type 2 (narrow) one, and an FRWR region.
enum class KeyKind : std::uint8_t { wide_window, narrow_window, fast_region };

/// A protection domain (PD): an lkey or rkey works only on QPs of the domain that made it. Fabrics
/// implement this; everybody else uses it through Region, Window and FastRegion.
class ProtectionDomain : public std::enable_shared_from_this<ProtectionDomain>, NonMovable {
 public:
  struct Registration {
    RegionHandle handle{};
    LocalKey local_key{};
    RemoteKey remote_key{};
    std::uint64_t address = 0;  ///< of the first byte, as the peer names it
  };

  struct Key {
    KeyHandle handle{};
    RemoteKey value{};
  };

  virtual ~ProtectionDomain() = default;

  const Capabilities& capabilities() const noexcept { return capabilities_; }
  Pinning pinning() const noexcept { return pinning_; }
  Counters& counters() const noexcept { return counters_; }
  IdlePins& idle_pins() const noexcept { return idle_pins_; }
  /// The sum of what its rkeys let a peer reach now. A whole address space counts as 2^47 bytes.
  std::uint64_t exposed_bytes() const noexcept { return exposed_bytes_; }

  /// More than one extent needs Capabilities::page_lists. No extent at all means the whole address
  /// space, and needs Capabilities::address_space_region.
  virtual Registration register_memory(Extents extents, Access access, std::error_code& error) = 0;
  virtual void deregister(RegionHandle region) noexcept = 0;

  virtual Key allocate_key(KeyKind kind, std::error_code& error) = 0;
  /// The rkey that `key` gets at its next bind or fast registration.
  virtual RemoteKey next_value(const Key& key) noexcept = 0;
  /// Invalidates the rkey at once, if it is still valid.
  virtual void free_key(KeyHandle key) noexcept = 0;

 protected:
  ProtectionDomain(Capabilities capabilities, Pinning pinning, Counters& counters,
                   IdlePins& idle_pins)
      : capabilities_(std::move(capabilities)),
        pinning_(pinning),
        counters_(counters),
        idle_pins_(idle_pins) {}

 private:
  friend class Region;
  friend class RevocableKey;

  Capabilities capabilities_;
  Pinning pinning_;
  Counters& counters_;
  IdlePins& idle_pins_;
  std::uint64_t exposed_bytes_ = 0;
};

}  // namespace keyhole

#pragma GCC visibility pop
