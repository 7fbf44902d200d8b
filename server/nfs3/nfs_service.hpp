#pragma once

#include "keyhole/registration/util/recycler.hpp"
#include "keyhole/rpcrdma/io/loop/standby.hpp"
#include "keyhole/server/exec/batch.hpp"
#include "keyhole/server/exec/disk_reads.hpp"
#include "keyhole/server/exec/workers.hpp"
#include "keyhole/server/nfs3/duplicate_request_cache.hpp"
#include "keyhole/server/nfs3/operations.hpp"
#include "keyhole/server/statistics.hpp"
#include "keyhole/server/vfs/file_cache.hpp"

namespace keyhole::server {

/// NFS version 3 on one event loop. It checks each call against the exports, answers those that
/// cannot block, and passes the rest to the workers. The workers, the disk reads and the standby
/// must have stopped before the service is destroyed.
class NfsService final : public rpc::Service {
 public:
  struct Resources {
    io::EventLoop& loop;
    const ExportSnapshot& exports;
    DuplicateRequestCache& drc;
    RecentWrites& recent_writes;
    ExportWorkers& workers;
    DiskReads& disk_reads;
    io::Standby* standby;  ///< null if the loop must stay on its thread
    std::size_t most_open_files;
    std::function<void(const std::string&)> log;
  };

  explicit NfsService(Resources resources);
  ~NfsService();

  void serve(rpc::ServerCall& call) override;
  bool takes_payload(std::uint32_t procedure) const noexcept override {
    return nfs3::takes_payload(procedure);
  }

  /// Fills in only the NFS counters.
  ServerStatistics::Loop statistics() const;

 private:
  class Deferred;
  class WriteBatch;

  void serve(rpc::ServerCall& call, const Operation& operation);
  bool answer_if_written_already(Request& request);
  bool try_batching(Request& request, const Operation& operation, const FileCache::File& file);
  bool try_fast_path(Request& request, const Operation& operation, const FileCache::File& file);
  void record(const Request& request);
  void complain(const Volume& volume, const std::string& complaint);

  io::EventLoop& loop_;
  const ExportSnapshot& exports_;
  DuplicateRequestCache& drc_;
  RecentWrites& recent_writes_;
  ExportWorkers& workers_;
  DiskReads& disk_reads_;
  io::Standby* standby_;
  std::size_t writes_with_standby_ = 0;  // batches
  std::function<void(const std::string&)> log_;
  FileCache file_cache_;
  Batch batch_{loop_};
  Recycler<Deferred> deferred_;
  Recycler<WriteBatch> write_batches_;
  WriteBatch* latest_batch_ = nullptr;
  std::unordered_map<const Volume*, TimePoint> slow_until_;
  std::unordered_map<std::string, TimePoint> quiet_until_;  // for each complaint that was logged
  ServerStatistics::Loop statistics_;
};

}  // namespace keyhole::server
