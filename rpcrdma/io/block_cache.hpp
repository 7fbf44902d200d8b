#pragma once

#include <cstddef>

// Not part of the API: it is installed only because other headers need it.

#pragma GCC visibility push(default)

namespace keyhole::io {

/// Memory for the short-lived state of operations. Each thread keeps the blocks that it frees, up
/// to a limit, so that an operation that is repeated stops reaching the heap.
void* allocate_block(std::size_t size);
void free_block(void* block, std::size_t size) noexcept;

template <class T>
struct BlockAllocator {
  using value_type = T;

  BlockAllocator() = default;
  template <class U>
  explicit(false) BlockAllocator(const BlockAllocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept { free_block(block, count * sizeof(T)); }

  friend bool operator==(BlockAllocator, BlockAllocator) = default;
};

}  // namespace keyhole::io

#pragma GCC visibility pop
