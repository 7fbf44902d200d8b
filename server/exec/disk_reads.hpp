#pragma once

#include <liburing.h>

#include "keyhole/registration/pages.hpp"
#include "keyhole/rpcrdma/io/loop/poller.hpp"
#include "keyhole/server/exec/workers.hpp"
#include "keyhole/server/vfs/data.hpp"

namespace keyhole::server {

/// Reads from disks through io_uring, so that one loop keeps many reads in flight without a thread
/// for each. It submits a pass's reads together.
class DiskReads final : io::Poller {
 public:
  class Reader {
   public:
    /// On the loop. `size` is missing if the read failed. It can be short before the end of the
    /// file. In both cases read_data() gives the full answer.
    virtual void on_read(std::optional<std::size_t> size) noexcept = 0;

   protected:
    ~Reader() = default;
  };

  DiskReads(io::EventLoop& loop, Duration poll) : Poller(loop, poll), loop_(loop) {}
  ~DiskReads() { stop(); }

  /// Returns false if a worker must do the read: the kernel forbids io_uring, the ring is full, or
  /// the client has its share of `workers`. `file` and `room` must last until the reader is told.
  bool try_start(Reader& reader, const OpenFile& file, std::uint64_t offset, Extent room,
                 Workers& workers, const Workers::Claim& claim);
  bool any_in_flight() const noexcept { return spare_.size() != slots_.size(); }
  /// Waits until the kernel has let go of every buffer, tells no reader, and starts no more.
  void stop() noexcept;

 private:
  struct Slot {
    Reader* reader = nullptr;
    Workers* workers = nullptr;  // if the read holds a claim there
    std::optional<AlignedRange> bounced;
    Pages bounce;
  };
  enum class State : std::uint8_t { unopened, open, unavailable };

  bool open();
  void poll() override;
  void flush() override;
  void arm() override;

  io::EventLoop& loop_;
  State state_ = State::unopened;
  io_uring ring_{};
  std::unique_ptr<io::Watch> watch_;
  std::vector<Slot> slots_;
  std::vector<Slot*> spare_;
};

}  // namespace keyhole::server
