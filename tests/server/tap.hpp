#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "keyhole/rpcrdma/io/asio_loop.hpp"

namespace keyhole::test {

/// While it lives, it records this program's calls of one C library function, and can hold them up
/// or make them fail.
class Tap : NonMovable {
 public:
  enum class Function : std::uint8_t { fsync, fdatasync, syncfs, pwrite, fdopendir };

  explicit Tap(Function function);
  ~Tap();

  /// The inode of each call so far.
  std::vector<std::uint64_t> inodes() const;
  /// The next `count` calls wait for release().
  void hold(std::size_t count = 1);
  void release();
  /// Runs `loop` until there have been that many calls.
  [[nodiscard]] bool await(io::OwnedLoop& loop, std::size_t calls) const;
  void fail_next(int number);

  /// For the replacements of the functions. Returns the errno to fail with, or 0.
  static int pass(Function function, int descriptor);

 private:
  Function function_;
  std::vector<std::uint64_t> inodes_;
  std::size_t to_hold_ = 0;
  std::size_t held_ = 0;
  bool released_ = false;
  int failure_ = 0;
};

}  // namespace keyhole::test
