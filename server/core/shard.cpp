#include "keyhole/server/core/shard.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"
#include "keyhole/rpcrdma/nfs3/wire/mount.hpp"
#include "keyhole/server/state/state_folder.hpp"

namespace keyhole::server {
namespace {

// Half of the descriptors are for connections, a quarter for cached files, the rest for procedures.
std::size_t descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

std::size_t open_files_per_loop(unsigned loops) {
  return std::clamp<std::size_t>(descriptor_limit() / 4 / loops, 4, 1024);
}

// Each deferred call copies the pointer, so each loop counts references in a block of its own.
ExportSnapshot with_own_count(const ExportSnapshot& exports) {
  return {std::make_shared<ExportSnapshot>(exports), exports.get()};
}

rpc::ServerOptions rpc_options(SharedState& shared, const ExportSnapshot& exports) {
  const auto admit = [&shared, &exports](const io::Address& peer) {
    const bool admitted = exports->admits(peer);
    if (!admitted)
      shared.log(peer.to_string() + ": refused, because no export allows this address");
    return admitted;
  };
  const auto on_closed = [&shared](const io::Address& peer, std::error_code reason) {
    if (reason == io::closed_by_peer() || reason == std::errc::operation_canceled) return;
    shared.log(peer.to_string() + ": " + reason.message());
  };
  return {.poll = shared.config.poll,
          .patience = shared.config.patience,
          .connections = &shared.connections,
          .memory = &shared.memory,
          .admit = admit,
          .on_closed = on_closed};
}

transport::ResponderOptions responder_options(const SharedState& shared) {
  transport::ResponderOptions options = shared.config.rdma;
  if (!options.on_device_event) options.on_device_event = shared.config.log;
  return options;
}

}  // namespace

SharedState::SharedState(ServerConfig settings)
    : config(std::move(settings)),
      storage{config.state_folder ? load_handle_key(*config.state_folder) : random_key(),
              config.index_memory, config.state_folder},
      exports(std::make_shared<const ExportSet>(config.exports, storage)),
      connections(std::min(config.max_connections, descriptor_limit() / 2),
                  "raise --max-connections"),
      memory(config.max_memory, "raise --max-memory") {}

Shard::Shard(io::EventLoop& event_loop, Thread thread, SharedState& shared)
    : loop(event_loop),
      exports_(with_own_count(shared.exports)),
      workers_(loop, shared.config.poll),
      disk_reads_(loop, shared.config.poll),
      standby_(thread == Thread::replaceable ? std::make_unique<io::Standby>(loop) : nullptr),
      nfs_({.loop = loop,
            .exports = exports_,
            .drc = shared.drc,
            .recent_writes = shared.recent_writes,
            .workers = workers_,
            .disk_reads = disk_reads_,
            .standby = standby_.get(),
            .most_open_files = open_files_per_loop(shared.config.threads),
            .log = std::bind_front(&SharedState::log, &shared)}),
      mount_(loop, exports_, shared.mounts, workers_),
      tcp(loop, dispatcher_, rpc_options(shared, exports_)),
      rdma(loop, dispatcher_, rpc_options(shared, exports_), responder_options(shared)) {
  dispatcher_.add(nfs3::program, nfs3::version, nfs_);
  dispatcher_.add(nfs3::mount::program, nfs3::mount::version, mount_);
}

void Shard::replace_exports(const ExportSnapshot& exports) { exports_ = with_own_count(exports); }

void Shard::dedicate_thread(bool uses_verbs) noexcept {
  using enum ExportWorkers::LoopThread;
  workers_.loop_thread = uses_verbs ? clear_umask : impersonate;
}

void Shard::stop_workers() noexcept {
  if (standby_) standby_->stop();
  disk_reads_.stop();
  workers_.stop();
}

ServerStatistics::Loop Shard::statistics() const {
  ServerStatistics::Loop statistics = nfs_.statistics();
  statistics.connections = connection_count();
  statistics.rdma = rdma.counters();
  return statistics;
}

void Shard::drain(std::function<void()> on_done) {
  const auto count_down = [left = std::make_shared<int>(2), on_done = std::move(on_done)] {
    if (--*left == 0) on_done();
  };
  tcp.drain(count_down);
  rdma.drain(count_down);
}

}  // namespace keyhole::server
