#pragma once

#include "keyhole/rpcrdma/rpc/quota.hpp"
#include "keyhole/rpcrdma/rpc/tcp_server.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"
#include "keyhole/server/nfs3/mount_service.hpp"
#include "keyhole/server/nfs3/nfs_service.hpp"

namespace keyhole::server {

/// What the loops of one server have in common. A cached READ or WRITE takes none of its locks.
struct SharedState : NonMovable {
  /// Throws std::system_error.
  explicit SharedState(ServerConfig settings);

  void log(const std::string& message) const {
    if (config.log) config.log(message);
  }

  const ServerConfig config;
  const Storage storage;
  ExportSnapshot exports;  ///< the snapshot that new loops start with
  DuplicateRequestCache drc;
  RecentWrites recent_writes;
  MountList mounts;
  rpc::Quota connections;
  rpc::Quota memory;
};

/// All that belongs to one event loop: its connections, its open files and its worker threads.
class Shard : NonMovable {
 public:
  /// Whether another thread may stand in for the one that runs the loop.
  enum class Thread : std::uint8_t { fixed, replaceable };

  Shard(io::EventLoop& event_loop, Thread thread, SharedState& shared);
  ~Shard() { stop_workers(); }

  std::size_t connection_count() const noexcept {
    return tcp.connection_count() + rdma.connection_count();
  }
  ServerStatistics::Loop statistics() const;
  /// On the shard's loop. Calls that arrive from now on use the new exports.
  void replace_exports(const ExportSnapshot& exports);
  /// Before the loop runs. The server may then run procedures on the loop's thread.
  void dedicate_thread(bool uses_verbs) noexcept;
  void drain(std::function<void()> on_done);
  /// Waits for the procedures that are running, and starts no more.
  void stop_workers() noexcept;

  io::EventLoop& loop;

 private:
  ExportSnapshot exports_;
  ExportWorkers workers_;
  DiskReads disk_reads_;
  std::unique_ptr<io::Standby> standby_;
  NfsService nfs_;
  MountService mount_;
  rpc::Dispatcher dispatcher_;

 public:
  rpc::TcpServer tcp;
  transport::RdmaServer rdma;
};

}  // namespace keyhole::server
