#include "keyhole/server/server.hpp"

#include <algorithm>
#include <list>
#include <thread>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/loop/outside_loop.hpp"
#include "keyhole/server/core/shard.hpp"

namespace keyhole {

using server::Shard;

class Server::Parts : keyhole::NonMovable {
 public:
  Parts(io::EventLoop& first_loop, ServerConfig config)
      : loop(first_loop), shared(std::move(config)) {
    if (shared.config.threads < 1) throw_error(Errc::invalid_option, "a server needs a thread");
    using enum Shard::Thread;
    shards.push_back(
        std::make_unique<Shard>(loop, shared.config.may_run_context ? replaceable : fixed, shared));
    while (shards.size() < shared.config.threads) {
      shards.push_back(std::make_unique<Shard>(loops_.emplace_back().loop(), replaceable, shared));
    }
    listen();
    const bool uses_verbs = std::ranges::count(rdma.fabrics, fabric::Kind::verbs) != 0;
    for (const auto& shard : std::span(shards).subspan(shared.config.dedicated_thread ? 0 : 1))
      shard->dedicate_thread(uses_verbs);
    for (io::OwnedLoop& other : loops_) threads_.emplace_back(other);
  }

  // A worker may answer a retransmission on another loop, so all stop before any shard goes.
  ~Parts() {
    threads_.clear();
    for (const auto& shard : shards) shard->stop_workers();
  }

  io::EventLoop& loop;
  server::SharedState shared;
  transport::RdmaServer::Listening rdma;
  io::Address tcp_address;
  std::size_t shards_draining = 0;
  /// Shared, so that a job on the first loop can tell if it has outlived the server.
  std::shared_ptr<std::function<void()>> on_drained;

 private:
  class LoopThread : keyhole::NonMovable {
   public:
    explicit LoopThread(io::OwnedLoop& owned) : loop_(owned), thread_([this] { loop_.run(); }) {}
    ~LoopThread() { loop_.stop(); }

   private:
    io::OwnedLoop& loop_;
    std::jthread thread_;
  };

  Shard& least_busy() const {
    return **std::ranges::min_element(shards, {}, [](const auto& shard) {
      std::size_t connections = 0;
      shard->loop.exclusively([&] { connections = shard->connection_count(); });
      return connections;
    });
  }

  void listen() {
    const ServerConfig& config = shared.config;
    tcp_address = shards.front()->tcp.listen(config.listen.with_port(config.tcp_port),
                                             [this]() -> auto& { return least_busy().tcp; });
    transport::RdmaServer& first = shards.front()->rdma;
    const io::Address address = config.listen.with_port(config.rdma_port);
    const auto place = [this]() -> auto& { return least_busy().rdma; };
    if (config.fabric) {
      rdma = {first.listen(*config.fabric, address, place), {*config.fabric}};
    } else {
      rdma = first.listen_on_all(address, place);
    }
    if (rdma.verbs_failure) shared.log("not listening on verbs: " + rdma.verbs_failure.message());
  }

  std::list<io::OwnedLoop> loops_;

 public:
  std::vector<std::unique_ptr<Shard>> shards;

 private:
  std::list<LoopThread> threads_;
};

Server::Server(boost::asio::io_context& context, ServerConfig config) {
  io::EventLoop& loop = io::server_loop(context);
  loop.exclusively([&] { parts_ = std::make_unique<Parts>(loop, std::move(config)); });
}

Server::~Server() {
  parts_->loop.exclusively([this] { parts_.reset(); });
}

void Server::drain(std::function<void()> on_done) {
  Parts& parts = *parts_;
  parts.loop.exclusively([&] {
    parts.shards_draining = parts.shards.size();
    parts.on_drained = std::make_shared<std::function<void()>>(std::move(on_done));
    const auto count_down = [&parts, weak = std::weak_ptr(parts.on_drained)] {
      const auto done = weak.lock();
      if (done && --parts.shards_draining == 0) (*done)();
    };
    for (const auto& shard : parts.shards) {
      shard->loop.exclusively(
          [&] { shard->drain([&parts, count_down] { parts.loop.post(count_down); }); });
    }
  });
}

std::vector<std::filesystem::path> Server::export_paths() const {
  std::vector<std::filesystem::path> paths;
  for (const server::Export& exported : *parts_->shared.exports)
    paths.push_back(exported.volume()->path());
  return paths;
}

io::Address Server::rdma_address() const noexcept { return parts_->rdma.address; }
io::Address Server::tcp_address() const noexcept { return parts_->tcp_address; }
const std::vector<fabric::Kind>& Server::fabrics() const noexcept { return parts_->rdma.fabrics; }

ServerStatistics Server::statistics() const {
  ServerStatistics statistics;
  for (const auto& shard : parts_->shards) {
    shard->loop.exclusively([&] { statistics.loops.push_back(shard->statistics()); });
  }
  for (const server::Export& exported : *parts_->shared.exports) {
    statistics.indexed_files += exported.volume()->tree.indexed_files();
    statistics.rescans += exported.volume()->tree.rescans();
    statistics.failed_syncs += exported.volume()->syncer.failures();
  }
  return statistics;
}

}  // namespace keyhole
