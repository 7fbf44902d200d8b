#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "keyhole/registration/capabilities.hpp"
#include "keyhole/registration/memory.hpp"

#pragma GCC visibility push(default)

namespace keyhole::transport {

struct ResponderOptions {
  std::optional<Pinning> pinning;
  bool remote_invalidation = true;
  /// The largest inline message in each direction, if the client agrees.
  std::uint32_t inline_size = 8 * KiB;
  std::uint32_t credits = 64;
  /// The most memory that one connection's chunks may hold. Calls beyond it wait their turn, and
  /// one that needs more alone gets ERR_CHUNK, so keep it well above ServerOptions::max_message.
  /// On an iWARP adapter, the sinks of RDMA Reads may hold as much again.
  std::size_t staging_limit = 16 * MiB;

  /// Whether to ask for CRCs on `iwarp`. They are used anyway if the client asks.
  bool crc = false;

  /// These are as in RequesterOptions.
  bool relaxed_ordering = false;
  bool affinity = false;
  std::function<void(const std::string&)> on_device_event{};
};

}  // namespace keyhole::transport

#pragma GCC visibility pop
