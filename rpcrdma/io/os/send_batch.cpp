#include "keyhole/rpcrdma/io/os/send_batch.hpp"

#include <algorithm>
#include <climits>

namespace keyhole::io {
namespace {

constexpr std::size_t copy_limit = 128 * KiB;
// Small enough that what was just checksummed is still in cache when the kernel copies it.
constexpr std::size_t size_limit = 256 * KiB;
constexpr std::size_t piece_limit = IOV_MAX / 2;

}  // namespace

SendBatch::SendBatch() : copies_(copy_limit + guaranteed_room) {}

bool SendBatch::full() const noexcept {
  return copied_ >= copy_limit || added_ - start_ >= size_limit || pieces_.size() >= piece_limit;
}

std::size_t SendBatch::spare_references() const noexcept { return IOV_MAX - 2 - pieces_.size(); }

std::byte* SendBatch::extend(std::size_t size) {
  const Extent room = copies_.bytes().subspan(copied_, size);
  copied_ += size;
  refer(room);
  return room.data();
}

void SendBatch::refer(Extent bytes) {
  if (bytes.empty()) return;
  added_ += bytes.size();
  if (!pieces_.empty() &&
      static_cast<std::byte*>(pieces_.back().iov_base) + pieces_.back().iov_len == bytes.data()) {
    pieces_.back().iov_len += bytes.size();
  } else {
    pieces_.push_back({bytes.data(), bytes.size()});
  }
}

void SendBatch::consume(std::size_t size) noexcept {
  sent_ += size;
  if (empty()) {
    pieces_.clear();
    first_unsent_ = copied_ = 0;
    start_ = added_;
    return;
  }
  while (size > 0) {
    iovec& piece = pieces_[first_unsent_];
    const std::size_t taken = std::min(size, piece.iov_len);
    piece = {static_cast<std::byte*>(piece.iov_base) + taken, piece.iov_len - taken};
    size -= taken;
    if (piece.iov_len == 0) ++first_unsent_;
  }
}

}  // namespace keyhole::io
