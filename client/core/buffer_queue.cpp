#include "keyhole/client/core/buffer_queue.hpp"

#include <algorithm>

namespace keyhole::client {
namespace {

constexpr std::size_t bytes_in_flight_per_file = 4 * MiB;
constexpr std::size_t most_lanes = 32;

}  // namespace

BufferQueue::Pipeline BufferQueue::pipeline_for(std::uint64_t file_size,
                                                std::size_t transfer_size) const noexcept {
  const std::size_t largest = std::min(transfer_size, pool_.memory().size());
  // One byte more than the file, so that a single short read shows where it ends.
  if (file_size < largest) return {std::min(largest, std::max(file_size + 1, 2 * KiB)), 1};
  return {largest,
          std::min({(file_size / largest) + 1, bytes_in_flight_per_file / largest, most_lanes})};
}

io::Task<BufferQueue::Loan> BufferQueue::borrow(std::size_t size) {
  struct Place {
    ~Place() {
      owner.queue_.erase(position);
      owner.wake_first();
    }
    BufferQueue& owner;
    std::list<io::WaitQueue>::iterator position;
  } const place{*this, queue_.emplace(queue_.end())};

  Buffer buffer;
  const auto served = [&] {
    if (place.position != queue_.begin()) return false;
    buffer = pool_.try_allocate(size);
    if (!buffer) look_again_.expire_after(std::chrono::milliseconds(500));
    return static_cast<bool>(buffer);
  };
  co_await waiters_.until(*place.position, served);
  co_return Loan(*this, std::move(buffer));
}

}  // namespace keyhole::client
