#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#pragma GCC visibility push(default)

namespace keyhole {

/// When the pages of a registration are made resident.
enum class Pinning : std::uint8_t {
  pinned,     ///< at registration, charged to RLIMIT_MEMLOCK
  on_demand,  ///< at first access
};

inline const char* to_string(Pinning pinning) noexcept {
  return pinning == Pinning::pinned ? "pinned" : "on-demand";
}

/// What one device can do. Strategies ask this, and never which fabric they are on.
struct Capabilities {
  std::string device;

  bool page_lists = false;            ///< one region may cover scattered memory
  bool fast_registration = false;     ///< a work request can put a page list under a new key
  bool wide_windows = false;          ///< type 1
  bool narrow_windows = false;        ///< type 2
  bool window_bounds = false;         ///< an access just outside a window is known to be refused
  bool address_space_region = false;  ///< one region can cover all of the process's memory

  bool sends_invalidation = false;    ///< Send with Invalidate can be posted
  bool reports_invalidation = false;  ///< a receive completion names the invalidated rkey

  /// The sink of an RDMA Read needs remote write rights, as on iWARP adapters.
  bool exposes_read_sink = false;
  /// The protocol is iWARP, whatever implements it.
  bool iwarp = false;
  /// The measured time of a bind and its invalidation. Zero on the software fabrics.
  std::chrono::nanoseconds window_cost{};
  /// The NUMA node that an adapter is attached to, if the machine says.
  std::optional<unsigned> numa_node{};
};

}  // namespace keyhole

#pragma GCC visibility pop
