#pragma once

#include "keyhole/server/nfs3/deferred.hpp"

namespace keyhole::server {

/// The UNSTABLE WRITEs to one open file that came from one connection in one pass of the loop. They
/// run together, and all get the same wcc data: the attributes from before the first and after the
/// last.
class NfsService::WriteBatch final : io::Standby::Call, Workers::Work {
 public:
  explicit WriteBatch(NfsService& service) : service_(service), loop_(service.loop_) {}
  ~WriteBatch() {
    if (file_) loop_.withdraw(*this);
  }

  /// The batch takes calls until the loop has polled all its connections.
  void open(const rpc::ServerCall& first, const FileCache::File& file);
  bool takes(const rpc::ServerCall& call, const FileCache::File& file) const noexcept;
  void add(Deferred& write);

 private:
  struct Write {
    Deferred* call;
    std::optional<std::uint32_t> count;  // unset if the WRITE needs the full procedure
  };

  void run() override;
  bool needs_isolation() const noexcept;
  void start();
  void pass_to_worker();
  void finish();

  void execute() noexcept override;
  void on_blocked() noexcept override;
  void on_returned() noexcept override { pass_to_worker(); }
  void decline() noexcept override { declined_ = true; }
  io::Job& job() noexcept override { return *this; }

  NfsService& service_;
  io::EventLoop& loop_;
  const io::Address* connection_ = nullptr;  // while it takes calls
  FileCache::File file_;
  std::vector<Write> writes_;
  Workers::Claim claim_;
  bool on_loop_ = false;
  bool with_standby_ = false;
  bool declined_ = false;
  nfs3::Write::Success success_;
  Duration took_{};  // for each write
};

}  // namespace keyhole::server
