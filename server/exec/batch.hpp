#pragma once

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/server/vfs/open_file.hpp"

namespace keyhole::server {

/// A run of calls on one open file that came from one connection in one pass of the loop. All of
/// them had arrived before the first was served, and no reply leaves before the last is. So a
/// status that is read in between is as current for each of them as one of its own would be.
class Batch final : io::Job {
 public:
  explicit Batch(io::EventLoop& loop) : loop_(loop) {}
  ~Batch() { loop_.withdraw(*this); }

  /// Ends this one and starts another, unless the call belongs to it.
  void join(const rpc::ServerCall& call, const std::shared_ptr<const OpenFile>& file);

  /// Null if it has not been read.
  const struct stat* status() const noexcept { return has_status_ ? &status_ : nullptr; }
  /// Reads it anew, and returns whether the caller may still use the file.
  bool read_status() noexcept { return has_status_ = file_->still_allowed(status_); }

 private:
  void run() override;

  io::EventLoop& loop_;
  bool posted_ = false;
  std::uint64_t pass_ = 0;
  const io::Address* connection_ = nullptr;
  std::shared_ptr<const OpenFile> file_;
  struct stat status_{};
  bool has_status_ = false;
};

}  // namespace keyhole::server
