#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace keyhole {

/// A ring that grows and never shrinks, so that unlike std::deque it stops allocating.
template <class T>
class Fifo {
 public:
  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }

  T& operator[](std::size_t index) noexcept { return ring_[(head_ + index) & mask_]; }
  T& front() noexcept { return ring_[head_]; }

  void push(T value) { extend() = std::move(value); }
  /// Adds an element, which the caller must assign.
  T& extend() {
    if (size_ == mask_ + 1) grow();
    return (*this)[size_++];
  }

  T pop() noexcept {
    T value = std::move(front());
    head_ = (head_ + 1) & mask_;
    --size_;
    return value;
  }

  /// Removes the first `count` elements.
  void drop(std::size_t count) noexcept
    requires std::is_trivially_destructible_v<T>
  {
    head_ = (head_ + count) & mask_;
    size_ -= count;
  }

  void clear() noexcept {
    while (!empty()) pop();
  }

 private:
  [[gnu::noinline]] void grow() {
    std::vector<T> larger(std::max<std::size_t>(8, 2 * size_));
    for (std::size_t index = 0; index < size_; ++index) larger[index] = std::move((*this)[index]);
    ring_ = std::move(larger);
    head_ = 0;
    mask_ = ring_.size() - 1;
  }

  std::vector<T> ring_;
  std::size_t mask_ = SIZE_MAX;  // one less than the capacity
  std::size_t head_ = 0;
  std::size_t size_ = 0;
};

}  // namespace keyhole
