#pragma once

#include <list>

#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/rpcrdma/io/coro/waiters.hpp"

namespace keyhole::client {

/// Lends a pool's buffers to tasks, which wait their turn if it has no room.
class BufferQueue : NonMovable {
 public:
  class Loan {
   public:
    Loan(BufferQueue& lender, Buffer buffer) : lender_(lender), buffer_(std::move(buffer)) {}
    Loan(Loan&&) = default;
    ~Loan() {
      if (buffer_) lender_.wake_first();
    }

    Extent bytes() const noexcept { return buffer_.bytes(); }

   private:
    BufferQueue& lender_;
    Buffer buffer_;
  };

  /// How one file is transferred: by `lanes` concurrent tasks, each with one block in flight.
  struct Pipeline {
    std::size_t block_size;
    std::size_t lanes;
  };

  BufferQueue(io::EventLoop& loop, BufferPool& pool, io::Waiters& waiters)
      : pool_(pool), waiters_(waiters), look_again_(loop, [this] { wake_first(); }) {}

  Pipeline pipeline_for(std::uint64_t file_size, std::size_t transfer_size) const noexcept;
  io::Task<Loan> borrow(std::size_t size);

 private:
  void wake_first() {
    if (!queue_.empty()) queue_.front().notify();
  }

  BufferPool& pool_;
  io::Waiters& waiters_;
  std::list<io::WaitQueue> queue_;  // one for each borrower
  Timer look_again_;  // polls, since direct users of the pool free their buffers silently
};

}  // namespace keyhole::client
