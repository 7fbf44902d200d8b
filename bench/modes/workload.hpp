#pragma once

#include <optional>
#include <string>
#include <vector>

#include "keyhole/registration/capabilities.hpp"
#include "keyhole/registration/memory.hpp"

namespace keyhole::bench {

enum class Buffers : std::uint8_t {
  one,           ///< each I/O in flight has one pool buffer, which it reuses
  many,          ///< up to 1,024 pool buffers, in turn
  unregistered,  ///< as many, in memory that the client was not told of
};

const char* to_string(Buffers buffers) noexcept;

/// Random I/O on a cached file.
struct Workload {
  std::size_t size = 4 * KiB;
  bool writes = false;
  unsigned depth = 32;
  Buffers buffers = Buffers::many;
  Pinning pinning = Pinning::pinned;
  bool huge_pages = false;
  bool remote_invalidation = true;

  friend bool operator==(const Workload&, const Workload&) = default;
};

std::string describe(const Workload& workload);
/// "512 B", "4 KiB", "1.5 MiB".
std::string size_text(double bytes);

/// The values that the user listed.
struct Selection {
  std::vector<std::size_t> sizes;
  std::vector<bool> writes;
  std::vector<unsigned> depths;
  std::vector<Buffers> buffers;
  std::vector<Pinning> pinnings;
  std::vector<bool> huge_pages;
  std::vector<bool> remote_invalidation;
  bool full = false;  ///< an empty list means every value, not the usual one

  friend bool operator==(const Selection&, const Selection&) = default;
};

/// Every combination of the selection or, if that is empty, a tour that varies each thing in turn.
/// `pinnings` are those that work, best first. Depths are lowered to fit into `memory`.
std::vector<Workload> workloads_for(const Selection& selection,
                                    const std::vector<Pinning>& pinnings, std::size_t memory);

}  // namespace keyhole::bench
