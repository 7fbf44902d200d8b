#pragma once

#include <coroutine>

#include "keyhole/registration/memory.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/rpcrdma/io/task.hpp"

namespace keyhole::tools {

/// Reads or writes a descriptor in order, for one task at a time. It waits for a pipe, a terminal
/// or a socket through the loop, until it is ready or there is an interruption.
class LocalStream : NonMovable {
 public:
  enum class Direction : std::uint8_t { in, out };

  /// `descriptor` must outlive it. Its flags, which other processes may share, are left alone.
  LocalStream(io::EventLoop& loop, int descriptor, Direction direction);

  /// Stops short only at the end of the file.
  io::Task<std::size_t> read(Extent buffer);
  io::Task<> write(std::span<const std::byte> data);

 private:
  struct Pause;
  io::Task<> until_ready();
  io::Task<> until_next_pass();
  void resume();

  io::EventLoop& loop_;
  int descriptor_;
  Direction direction_;
  std::size_t largest_write_ = SIZE_MAX;
  io::FileDescriptor reopened_;
  io::FileDescriptor events_;  // an epoll set, since a Watch would make `descriptor_` non-blocking
  std::unique_ptr<io::Watch> watch_;
  Timer next_pass_;
  std::coroutine_handle<> paused_;
};

}  // namespace keyhole::tools
