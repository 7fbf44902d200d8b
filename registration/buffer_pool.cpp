#include "keyhole/registration/buffer_pool.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "keyhole/registration/error.hpp"

namespace keyhole {
namespace {
constexpr std::size_t word_bits = 64;
}

BufferPool::BufferPool(std::size_t capacity, HugePages huge_pages, Sharing sharing)
    : pages_(capacity, huge_pages),
      sharing_(sharing),
      page_shift_(std::countr_zero(page_size())),
      page_count_(memory().size() >> page_shift_),
      lent_(round_up(page_count_, word_bits) / word_bits) {}

Buffer BufferPool::try_allocate(std::size_t size) {
  if (size > memory().size()) return {};
  const std::size_t wanted = pages_for(size);
  const auto guard = lock();
  for (std::size_t first = find_page(false, 0, page_count_); first + wanted <= page_count_;) {
    const std::size_t end = find_page(true, first, first + wanted);
    if (end == first + wanted) {
      flip(first, wanted);
      ++loans_;
      return {*this, memory().subspan(first << page_shift_, size)};
    }
    first = find_page(false, end, page_count_);
  }
  return {};
}

Buffer BufferPool::allocate(std::size_t size) {
  Buffer buffer = try_allocate(size);
  if (!buffer) {
    throw_error(Errc::busy, "the pool of " + std::to_string(memory().size() / KiB) +
                                " KiB has no room for the buffer; release some, or enlarge it");
  }
  return buffer;
}

bool BufferPool::unused() const {
  const auto guard = lock();
  return loans_ == 0;
}

void BufferPool::release(Extent bytes) noexcept {
  const auto guard = lock();
  flip(static_cast<std::size_t>(bytes.data() - memory().data()) >> page_shift_,
       pages_for(bytes.size()));
  --loans_;
}

std::unique_lock<std::mutex> BufferPool::lock() const {
  return sharing_ == Sharing::one_thread ? std::unique_lock<std::mutex>()
                                         : std::unique_lock(mutex_);
}

std::size_t BufferPool::pages_for(std::size_t size) const noexcept {
  return size == 0 ? 1 : ((size - 1) >> page_shift_) + 1;
}

// The first page in [from, end) that is, or is not, on loan; `end` if there is none.
std::size_t BufferPool::find_page(bool lent, std::size_t from, std::size_t end) const noexcept {
  for (; from < end; from = round_up(from + 1, word_bits)) {
    const std::uint64_t word = lent_[from / word_bits];
    const std::uint64_t matches = (lent ? word : ~word) >> (from % word_bits);
    if (matches != 0) {
      return std::min(end, from + static_cast<std::size_t>(std::countr_zero(matches)));
    }
  }
  return end;
}

void BufferPool::flip(std::size_t first, std::size_t count) noexcept {
  while (count > 0) {
    const std::size_t bit = first % word_bits;
    const std::size_t width = std::min(count, word_bits - bit);
    lent_[first / word_bits] ^= (~std::uint64_t{0} >> (word_bits - width)) << bit;
    first += width;
    count -= width;
  }
}

}  // namespace keyhole
