#pragma once

#include <optional>
#include <string>
#include <vector>

#include "keyhole/bench/modes/mix.hpp"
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
  Mix mix{4 * KiB, false};
  unsigned depth = 32;
  Buffers buffers = Buffers::many;
  Pinning pinning = Pinning::pinned;
  bool huge_pages = false;
  bool remote_invalidation = true;

  friend bool operator==(const Workload&, const Workload&) = default;
};

/// "4 KiB reads", "70% 4 KiB reads + 30% 1 MiB writes".
std::string describe(const Mix& mix);
/// All but its mix.
std::string conditions_of(const Workload& workload);
std::string describe(const Workload& workload);
/// "512 B", "4 KiB", "1.5 MiB".
std::string size_text(double bytes);

/// The values that the user listed.
struct Selection {
  std::vector<std::size_t> sizes;
  std::vector<bool> writes;
  std::vector<Mix> mixes;  ///< in place of the two above
  std::vector<unsigned> depths;
  std::vector<Buffers> buffers;
  std::vector<Pinning> pinnings;
  std::vector<bool> huge_pages;
  std::vector<bool> remote_invalidation;
  bool full = false;  ///< an empty list means every value, not the usual one

  friend bool operator==(const Selection&, const Selection&) = default;
};

/// Every combination of the selection or, if that is empty, a tour that varies each thing in turn.
/// What is not varied is as in `usual`. `pinnings` are those that work. Depths are lowered to fit
/// into `memory`.
std::vector<Workload> workloads_for(const Selection& selection, const Workload& usual,
                                    const std::vector<Pinning>& pinnings, std::size_t memory);

}  // namespace keyhole::bench
