#pragma once

#include <set>

#include "keyhole/rpcrdma/io/coro/waiters.hpp"

namespace keyhole::fuse {

/// The operations of one kind that have begun and not ended, so that a task can wait for those that
/// began before it.
class UnderWay : NonMovable {
 public:
  /// Lists an operation while it lives.
  class Entry : keyhole::NonMovable {
   public:
    explicit Entry(UnderWay& list) : list_(list), number_(++list.begun_) {
      list_.numbers_.insert(number_);
    }
    ~Entry() {
      list_.numbers_.erase(number_);
      list_.ended_.notify();
    }

    bool is_first() const noexcept { return *list_.numbers_.begin() == number_; }
    io::Task<> until_first(io::Waiters& waiters) const {
      return list_.until_ended(waiters, number_ - 1);
    }

   private:
    UnderWay& list_;
    std::uint64_t number_;
  };

  bool empty() const noexcept { return numbers_.empty(); }
  /// Ends when all the operations that have begun by now have ended.
  io::Task<> until_ended(io::Waiters& waiters) { return until_ended(waiters, begun_); }

 private:
  io::Task<> until_ended(io::Waiters& waiters, std::uint64_t last) {
    return waiters.until(ended_, [this, last] { return empty() || *numbers_.begin() > last; });
  }

  std::set<std::uint64_t> numbers_;
  std::uint64_t begun_ = 0;
  io::WaitQueue ended_;
};

}  // namespace keyhole::fuse
