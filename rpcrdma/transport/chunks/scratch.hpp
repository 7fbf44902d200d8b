#pragma once

#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/registration/memory_registry.hpp"

namespace keyhole::transport {

/// Memory for one Long message, or for a copy of a payload that cannot be exposed where it is.
class Scratch {
 public:
  Scratch() = default;
  Extent bytes() const noexcept { return bytes_; }

 private:
  friend class ScratchPool;
  Buffer pooled_;
  Pages own_;
  Extent bytes_;
};

/// Allocates from a pool that strategies register once, and falls back to mmap() when that is full.
class ScratchPool {
 public:
  ScratchPool(MemoryRegistry& registry, std::size_t size)
      : pool_(size, HugePages::off, BufferPool::Sharing::one_thread), known_(registry, pool_) {}

  /// Throws std::system_error if there is no memory.
  Scratch allocate(std::size_t size) {
    Scratch scratch;
    scratch.pooled_ = pool_.try_allocate(size);
    if (!scratch.pooled_) scratch.own_ = Pages(size);
    scratch.bytes_ = scratch.pooled_ ? scratch.pooled_.bytes() : scratch.own_.bytes().first(size);
    return scratch;
  }

 private:
  BufferPool pool_;
  RegisteredMemory known_;
};

}  // namespace keyhole::transport
