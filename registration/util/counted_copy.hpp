#pragma once

#include "keyhole/registration/counters.hpp"
#include "keyhole/registration/strategy.hpp"

// The copies in and out for a strategy that exposes a bounce buffer instead of the caller's memory.
namespace keyhole {

inline void copy_for_peer(Extents runs, Direction direction, Extent copy, Counters& counters) {
  if (direction != Direction::peer_reads) return;
  gather(runs, copy.data());
  counters.bytes_copied += copy.size();
}

inline void copy_from_peer(std::span<const std::byte> written, Extents runs, Counters& counters) {
  scatter(written, runs);
  counters.bytes_copied += written.size();
}

}  // namespace keyhole
