#include "keyhole/server/server.hpp"

#include "keyhole/rpcrdma/io/loop/outside_loop.hpp"
#include "keyhole/server/core/engine.hpp"

namespace keyhole {

class Server::Parts : public server::Engine {
  using Engine::Engine;
};

Server::Server(boost::asio::io_context& context, ServerConfig config) {
  io::EventLoop& loop = io::server_loop(context);
  loop.exclusively([&] { parts_ = std::make_unique<Parts>(loop, std::move(config)); });
}

Server::~Server() {
  parts_->loop.exclusively([this] { parts_.reset(); });
}

void Server::drain(std::function<void()> on_done) { parts_->drain(std::move(on_done)); }

void Server::reload(std::vector<ExportConfig> exports) { parts_->reload(std::move(exports)); }

std::vector<std::filesystem::path> Server::export_paths() const {
  std::vector<std::filesystem::path> paths;
  const server::ExportSnapshot exports = parts_->shared.exports.current().exports;
  for (const server::Export& exported : *exports) paths.push_back(exported.volume()->path());
  return paths;
}

io::Address Server::rdma_address() const noexcept {
  return parts_->listening().front().rdma.address;
}
io::Address Server::tcp_address() const noexcept { return parts_->listening().front().tcp; }

const std::vector<fabric::Kind>& Server::fabrics() const noexcept {
  return parts_->listening().front().rdma.fabrics;
}

ServerStatistics Server::statistics() const { return parts_->statistics(); }

}  // namespace keyhole
