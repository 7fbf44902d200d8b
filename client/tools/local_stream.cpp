#include "keyhole/client/tools/local_stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include <climits>

#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

// Returns false for what epoll does not support, such as a regular file or /dev/null.
bool add_to(const io::FileDescriptor& set, int descriptor, std::uint32_t events) {
  epoll_event event{.events = events};
  if (::epoll_ctl(set.get(), EPOLL_CTL_ADD, descriptor, &event) == 0) return true;
  if (errno != EPERM) throw LocalError(errno_error(errno));
  return false;
}

// Reopens a pipe, so that O_NONBLOCK affects no other process. Empty if that is not possible.
io::FileDescriptor reopen_pipe(int descriptor) {
  struct stat status{};
  if (::fstat(descriptor, &status) != 0 || !S_ISFIFO(status.st_mode)) return {};
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  return io::FileDescriptor(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
}

std::size_t moved_without_waiting(ssize_t result) {
  if (result >= 0) return static_cast<std::size_t>(result);
  if (errno != EINTR && errno != EAGAIN) throw LocalError(errno_error(errno));
  return 0;
}

}  // namespace

struct LocalStream::Pause {
  void start(std::coroutine_handle<> task, io::OperationId /*operation*/) { stream.paused_ = task; }

  LocalStream& stream;
};

LocalStream::LocalStream(io::EventLoop& loop, int descriptor, Direction direction)
    : loop_(loop),
      descriptor_(descriptor),
      direction_(direction),
      events_(check(::epoll_create1(EPOLL_CLOEXEC))),
      watch_(loop.watch(events_.get(), [this] { resume(); })),
      next_pass_(loop, [this] { resume(); }) {
  const bool writes = direction == Direction::out;
  if ((check(::fcntl(descriptor, F_GETFL)) & O_ACCMODE) == (writes ? O_RDONLY : O_WRONLY)) {
    throw LocalError(errno_error(EBADF));  // it would never be ready
  }
  if (interruption_descriptor() >= 0) add_to(events_, interruption_descriptor(), EPOLLIN);
  if (!add_to(events_, descriptor, writes ? EPOLLOUT : EPOLLIN) || !writes) return;
  reopened_ = reopen_pipe(descriptor);
  if (reopened_) {
    descriptor_ = reopened_.get();
  } else {
    largest_write_ = PIPE_BUF;  // POLLOUT promises room for no more
  }
}

io::Task<std::size_t> LocalStream::read(Extent buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    co_await until_ready();
    const ssize_t result = ::read(descriptor_, &buffer[filled], buffer.size() - filled);
    if (result == 0) break;
    filled += moved_without_waiting(result);
  }
  co_await until_next_pass();
  co_return filled;
}

io::Task<> LocalStream::write(std::span<const std::byte> data) {
  while (!data.empty()) {
    co_await until_ready();
    data = data.subspan(moved_without_waiting(
        ::write(descriptor_, data.data(), std::min(data.size(), largest_write_))));
  }
  co_await until_next_pass();
}

io::Task<> LocalStream::until_ready() {
  while (!interrupted() &&
         !is_ready(descriptor_, direction_ == Direction::out ? POLLOUT : POLLIN)) {
    Pause pause{*this};
    watch_->await_readable();
    co_await io::suspend(pause);
  }
  throw_if_interrupted();
}

// A disk or a terminal can block although it is ready. A call's deadline counts from the start of
// the loop's pass, so the next call waits for a new pass.
io::Task<> LocalStream::until_next_pass() {
  Pause pause{*this};
  next_pass_.expire_at(std::chrono::steady_clock::now());
  co_await io::suspend(pause);
}

// Not at once, because the task may destroy the watch or the timer that is calling.
void LocalStream::resume() {
  loop_.post([task = std::exchange(paused_, {})] { task.resume(); });
}

}  // namespace keyhole::tools
