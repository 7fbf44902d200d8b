#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include "keyhole/client/fuse/libfuse.hpp"
#include "keyhole/rpcrdma/io/coro/waiters.hpp"

namespace keyhole::fuse {

struct FileByte {
  friend bool operator==(const FileByte&, const FileByte&) = default;

  std::uint64_t offset = 0;
  std::byte value{};
};

/// Sends FUSE invalidation notices. They need a thread, because the kernel first waits for locks
/// that requests hold, and so for the loop. All its functions must be called on the loop.
class Notifier : NonMovable {
 public:
  /// Notices are delivered in order, and this is a place in that order.
  enum class Ticket : std::uint64_t {};

  Notifier(io::EventLoop& loop, io::Waiters& waiters) : loop_(loop), waiters_(waiters) {}

  void attach(fuse_session* kernel) noexcept { kernel_ = kernel; }
  /// Later notices are ignored. Earlier ones must be delivered before requests stop being read.
  void close() noexcept { closed_ = true; }

  /// The kernel looks each name up again before its next use.
  Ticket expire_names(fuse_ino_t directory, std::vector<std::string> names);
  /// The kernel writes dirty pages back first.
  void drop_pages(fuse_ino_t file);
  /// The same, and the kernel's size of the file then reaches at least to this byte.
  void extend(fuse_ino_t file, FileByte last);
  /// This one takes no lock, and is done when it returns.
  void drop_attributes(fuse_ino_t inode) const;
  /// Puts a part of a file into the page cache, and returns whether it could. It locks those pages,
  /// so the loop must owe the kernel no read of them.
  bool store_pages(fuse_ino_t file, std::uint64_t offset, std::span<std::byte> data) const;

  Ticket latest() const noexcept { return Ticket{posted_}; }
  bool has_delivered(Ticket ticket) const noexcept { return ticket <= Ticket{delivered_}; }
  io::Task<> until_delivered(Ticket ticket) {
    return waiters_.until(deliveries_, [this, ticket] { return has_delivered(ticket); });
  }

 private:
  struct Notice {
    fuse_ino_t inode = 0;
    std::vector<std::string> names;  // empty to drop the inode's pages instead
    std::optional<FileByte> last_byte{};

    friend bool operator==(const Notice&, const Notice&) = default;
  };

  void post(Notice notice);
  void serve(const std::stop_token& stop);
  void deliver(const Notice& notice) const;

  io::EventLoop& loop_;
  io::Waiters& waiters_;
  io::WaitQueue deliveries_;
  fuse_session* kernel_ = nullptr;
  bool closed_ = false;
  std::uint64_t posted_ = 0;
  std::uint64_t delivered_ = 0;

  std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::deque<Notice> notices_;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

}  // namespace keyhole::fuse
