#pragma once

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/server/nfs/request.hpp"

namespace keyhole::server {

/// A run of calls on one open file that came from one connection in one pass of the loop. All of
/// them had arrived before the first was served, and no reply leaves before the last is. So a
/// status that is read in between is as current for each of them as one of its own would be, and
/// writes can be answered as one change, with the attributes from before the first and after the
/// last.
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

  /// To be called before each write. Returns the status from before the first.
  const struct stat& begin_write();
  /// The call is answered when the batch ends, which is within this pass.
  void answer_write(rpc::ServerCall& call, std::uint32_t count, const nfs3::Verifier& verifier);

 private:
  struct Written {
    rpc::ServerCall* call;
    nfs3::Write::Success success;
  };

  void run() override;
  void end();

  io::EventLoop& loop_;
  bool posted_ = false;
  std::uint64_t pass_ = 0;
  const io::Address* connection_ = nullptr;
  std::shared_ptr<const OpenFile> file_;
  struct stat status_{};
  bool has_status_ = false;
  nfs3::Change change_;
  std::optional<ChangeRecorder> recorder_;
  std::vector<Written> written_;
};

}  // namespace keyhole::server
