#pragma once

#include "keyhole/registration/recycler.hpp"
#include "keyhole/server/files/open_files.hpp"
#include "keyhole/server/nfs/batch.hpp"
#include "keyhole/server/nfs/operations.hpp"
#include "keyhole/server/nfs/reply_cache.hpp"
#include "keyhole/server/nfs/workers.hpp"
#include "keyhole/server/statistics.hpp"

namespace keyhole::server {

/// NFS version 3 on one event loop: it lets each call in or not, answers what will not block there,
/// and passes the rest to the workers, which must have stopped when it is destroyed.
class NfsService final : public rpc::Service {
 public:
  NfsService(io::EventLoop& loop, const ExportTable& exports, ReplyCache& replies,
             RecentWrites& recent_writes, Workers& workers, std::size_t most_open_files);
  ~NfsService();

  void serve(rpc::ServerCall& call) override;
  bool takes_payload(std::uint32_t procedure) const noexcept override {
    return nfs3::takes_payload(procedure);
  }

  /// What concerns NFS.
  ServerStatistics::Loop statistics() const;

 private:
  class Deferred;

  void serve(rpc::ServerCall& call, const Operation& operation);
  bool answer_if_written_already(Request& request);
  bool try_short_cut(Request& request, const Operation& operation, const OpenFiles::File& file);
  void record(const Request& request);

  io::EventLoop& loop_;
  const ExportTable& exports_;
  ReplyCache& replies_;
  RecentWrites& recent_writes_;
  Workers& workers_;
  OpenFiles open_files_;
  Batch batch_{loop_};
  Recycler<Deferred> deferred_;
  std::array<TimePoint, 3> blocking_until_{};  // for each OpenFor
  ServerStatistics::Loop statistics_;
};

}  // namespace keyhole::server
