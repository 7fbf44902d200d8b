#include "keyhole/server/vfs/read_pattern.hpp"

#include <fcntl.h>

#include <algorithm>

namespace keyhole::server {
namespace {

// A client's reads are in flight together, and so arrive a little out of order.
constexpr std::uint64_t reads_of_slack = 8;
// A new stream starts with a jump, so it takes more jumps than there are streams.
constexpr unsigned jumps_for_random = 10;

}  // namespace

void ReadPattern::note_read(int descriptor, std::uint64_t offset, std::size_t size) noexcept {
  if (reads_until_retry_ > 0) --reads_until_retry_;
  const std::uint64_t slack = reads_of_slack * size;
  auto* const stream = std::ranges::find_if(
      stream_ends_, [&](std::uint64_t end) { return offset - end + slack <= 2 * slack; });
  if (stream != stream_ends_.end()) {
    *stream = offset + size;
    if (jumps_ > 0) --jumps_;
  } else {
    stream_ends_[next_stream_++ % stream_ends_.size()] = offset + size;
    if (jumps_ < jumps_for_random) ++jumps_;
  }
  if (jumps_ != (random_ ? 0 : jumps_for_random)) return;
  random_ = !random_;
  ::posix_fadvise(descriptor, 0, 0, random_ ? POSIX_FADV_RANDOM : POSIX_FADV_NORMAL);
}

}  // namespace keyhole::server
