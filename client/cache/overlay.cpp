#include "keyhole/client/cache/overlay.hpp"

#include <algorithm>

namespace keyhole::client {

Overlay::Overlay(std::uint64_t offset, std::size_t size, std::uint64_t least_file_size)
    : offset_(offset),
      least_size_(std::clamp(least_file_size, offset, offset + size) - offset),
      gaps_{{offset, offset + size}} {}

void Overlay::add_beneath(std::uint64_t offset, std::span<const std::byte> data) {
  // From the back, so that the gaps which this adds are not visited.
  for (std::size_t index = gaps_.size(); index-- > 0;) {
    const Gap gap = gaps_[index];
    const std::uint64_t start = std::max(gap.start, offset);
    const std::uint64_t end = std::min(gap.end, offset + data.size());
    if (start >= end) continue;
    const auto shown = data.subspan(start - offset, end - start);
    pieces_.push_back({start - offset_, {shown.begin(), shown.end()}});
    gaps_[index] = gaps_.back();
    gaps_.pop_back();
    if (gap.start < start) gaps_.push_back({gap.start, start});
    if (end < gap.end) gaps_.push_back({end, gap.end});
  }
}

std::size_t Overlay::apply(Extent range, std::size_t filled) const noexcept {
  const std::size_t size = std::max(filled, least_size_);
  std::ranges::fill(range.first(size).subspan(filled), std::byte{0});
  for (const Piece& piece : pieces_) std::ranges::copy(piece.bytes, &range[piece.position]);
  return size;
}

}  // namespace keyhole::client
