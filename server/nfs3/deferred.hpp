#pragma once

#include "keyhole/server/nfs3/nfs_service.hpp"
#include "keyhole/server/nfs3/read_reply.hpp"

namespace keyhole::server {

/// A request that is not answered at once: it is in a WriteBatch, with a worker or a disk, or is a
/// retransmission that waits in the DRC for the original's results.
class NfsService::Deferred final : io::Job,
                                   Workers::Work,
                                   DiskReads::Reader,
                                   DuplicateRequestCache::InProgress {
 public:
  explicit Deferred(NfsService& service) : service_(service), loop_(service.loop_) {}
  ~Deferred() {
    if (request_) loop_.withdraw(*this);
  }

  Deferred& take(Request request, const Operation& operation);
  Request& request() noexcept { return *request_; }

  /// Enters the call in the DRC, so that retransmissions wait for it from now on.
  void enter_drc() noexcept;
  /// Sets the results to NFS3ERR_JUKEBOX.
  void decline() noexcept override;
  /// One of these three ends the request. read_from_disk() is for a READ whose file is open, and
  /// reply() for a call that has its results.
  void run_procedure();
  void read_from_disk();
  void reply() { run(); }

 private:
  void execute() noexcept override { try_execute(); }
  bool try_execute() noexcept;
  void on_read(std::optional<std::size_t> size) noexcept override;
  io::Job& job() noexcept override { return *this; }
  void repeat(DuplicateRequestCache::Results results) noexcept override;
  void supersede() noexcept override;
  const io::Address& connection() const noexcept override { return request_->call.peer(); }
  void run() override;
  void leave_drc(bool keep_results) noexcept;

  NfsService& service_;
  io::EventLoop& loop_;
  ExportSnapshot exports_;  // which the request points into
  std::optional<Request> request_;
  std::optional<ReadReply> read_reply_;
  const Operation* operation_ = nullptr;
  bool in_drc_ = false;
  bool superseded_ = false;
};

}  // namespace keyhole::server
