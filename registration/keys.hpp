#pragma once

#include <cstddef>
#include <cstdint>

#include "keyhole/registration/memory.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// An lkey: lets this side's device use a region. It never goes on the wire.
enum class LocalKey : std::uint32_t {};
/// Lets the peer use a region or a window: an rkey, or in iWARP an STag.
enum class RemoteKey : std::uint32_t {};
/// Their names in verbs.
using Lkey = LocalKey;
using Rkey = RemoteKey;

/// Rights over memory. Reading it locally is always allowed.
enum class Access : std::uint8_t {
  none = 0,
  local_write = 1,
  remote_read = 2,
  remote_write = 4,
  bind = 8,  ///< windows may be bound to the region
};

constexpr Access operator|(Access a, Access b) noexcept {
  return static_cast<Access>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

constexpr bool allows(Access granted, Access wanted) noexcept {
  return (granted | wanted) == granted;
}

/// Memory as this side's device addresses it.
struct LocalSlice {
  std::byte* data = nullptr;
  std::uint32_t length = 0;
  LocalKey key{};

  Extent bytes() const noexcept { return {data, length}; }

  LocalSlice subslice(std::size_t offset, std::size_t count) const noexcept {
    return {data + offset, static_cast<std::uint32_t>(count), key};
  }
};

/// Memory as the peer addresses it. The fields are those of an RFC 8166 segment, in its order.
struct RemoteSlice {
  RemoteKey key{};
  std::uint32_t length = 0;
  std::uint64_t address = 0;

  RemoteSlice subslice(std::size_t offset, std::size_t count) const noexcept {
    return {key, static_cast<std::uint32_t>(count), address + offset};
  }

  friend bool operator==(const RemoteSlice&, const RemoteSlice&) = default;
};

}  // namespace keyhole

#pragma GCC visibility pop
