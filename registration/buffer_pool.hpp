#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/registration/pages.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

class BufferPool;

/// Page-aligned memory on loan from a pool, which must outlive it. It is not cleared between loans.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept
      : pool_(std::exchange(other.pool_, nullptr)), bytes_(std::exchange(other.bytes_, {})) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Buffer();

  explicit operator bool() const noexcept { return pool_ != nullptr; }
  Extent bytes() const noexcept { return bytes_; }
  std::byte* data() const noexcept { return bytes_.data(); }
  std::size_t size() const noexcept { return bytes_.size(); }

 private:
  friend class BufferPool;
  Buffer(BufferPool& pool, Extent bytes) : pool_(&pool), bytes_(bytes) {}

  BufferPool* pool_ = nullptr;
  Extent bytes_;
};

/// Lends runs of pages from one mapping, so that one memory region can cover every buffer. The
/// allocation bitmap lies outside that mapping, where no peer can reach it.
class BufferPool : NonMovable {
 public:
  enum class Sharing : std::uint8_t { between_threads, one_thread };

  explicit BufferPool(std::size_t capacity, HugePages huge_pages = HugePages::off,
                      Sharing sharing = Sharing::between_threads);

  /// Returns an empty buffer if no free run is long enough. Takes the lowest free run, which is the
  /// likeliest to be resident and in cache.
  Buffer try_allocate(std::size_t size);
  /// As try_allocate(), but throws std::system_error if there is no room.
  Buffer allocate(std::size_t size);

  Extent memory() const noexcept { return pages_.bytes(); }
  Pages::Backing backing() const noexcept { return pages_.backing(); }
  bool unused() const;

 private:
  friend class Buffer;
  void release(Extent bytes) noexcept;

  [[gnu::visibility("hidden")]] std::unique_lock<std::mutex> lock() const;
  [[gnu::visibility("hidden")]] std::size_t pages_for(std::size_t size) const noexcept;
  [[gnu::visibility("hidden")]] std::size_t find_page(bool lent, std::size_t from,
                                                      std::size_t end) const noexcept;
  [[gnu::visibility("hidden")]] void flip(std::size_t first, std::size_t count) noexcept;

  Pages pages_;
  Sharing sharing_;
  int page_shift_;
  std::size_t page_count_;
  std::size_t loans_ = 0;
  std::vector<std::uint64_t> lent_;  // a bit for each page
  mutable std::mutex mutex_;
};

inline Buffer::~Buffer() {
  if (pool_ != nullptr) pool_->release(bytes_);
}

}  // namespace keyhole

#pragma GCC visibility pop
