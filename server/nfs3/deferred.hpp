#pragma once

#include "keyhole/server/nfs3/nfs_service.hpp"

namespace keyhole::server {

/// A request that is not answered at once: it is in a batch of writes, with a worker, or waiting
/// for the results of an earlier copy.
class NfsService::Deferred final : io::Job, Workers::Work, DuplicateRequestCache::InProgress {
 public:
  explicit Deferred(NfsService& service) : service_(service), loop_(service.loop_) {}
  ~Deferred() {
    if (request_) loop_.withdraw(*this);
  }

  Deferred& take(Request request, const Operation& operation);
  Request& request() noexcept { return *request_; }

  /// Has copies of the call wait for it, from now on.
  void hold_copies() noexcept;
  /// Gives it the results that say "try again later".
  void decline() noexcept override;
  /// One of these two ends it. The second is for a call that has its results.
  void pass_to_worker();
  void reply() { run(); }

 private:
  void execute() noexcept override;
  io::Job& job() noexcept override { return *this; }
  void repeat(DuplicateRequestCache::Results results) noexcept override;
  void supersede() noexcept override;
  const io::Address& connection() const noexcept override { return request_->call.peer(); }
  void run() override;
  void release_copies(bool keep_results) noexcept;

  NfsService& service_;
  io::EventLoop& loop_;
  ExportSnapshot exports_;  // which the request points into
  std::optional<Request> request_;
  const Operation* operation_ = nullptr;
  bool holds_copies_ = false;
  bool superseded_ = false;
};

}  // namespace keyhole::server
