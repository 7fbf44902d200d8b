#include "keyhole/server/server.hpp"

#include <map>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/nfs3/mount.hpp"
#include "keyhole/rpcrdma/rpc/tcp_server.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"
#include "keyhole/server/mount_service.hpp"
#include "keyhole/server/nfs_service.hpp"

namespace keyhole {
namespace {

io::Address listening_address(const ServerConfig& config) {
  const io::Address address = config.listen.value_or(io::Address::loopback());
  if (!address.is_loopback() && config.exported.clients.empty()) {
    throw_error(Errc::invalid_option, "listening on " + address.host() +
                                          " would open the export to a network; say who may "
                                          "connect, with --allow CIDR");
  }
  const auto& clients = config.exported.clients;
  const auto covers = [&](const Network& network) { return network.contains(address); };
  if (address.is_loopback() && !clients.empty() && std::ranges::none_of(clients, covers)) {
    throw_error(Errc::invalid_option, "no client that is allowed can reach " + address.host() +
                                          "; give an address that they can, with --listen ADDR");
  }
  return address;
}

}  // namespace

class Server::Parts {
 public:
  Parts(io::EventLoop& event_loop, ServerConfig settings)
      : loop(event_loop),
        config(std::move(settings)),
        address(listening_address(config)),
        exported(config.exported),
        open_files(loop, exported),
        nfs(exported, open_files, workers),
        mount(exported, workers),
        tcp(loop, address.with_port(config.tcp_port), dispatcher, rpc_options()),
        workers(loop, open_files) {
    dispatcher.add(nfs3::program, nfs3::version, nfs);
    dispatcher.add(nfs3::mount::program, nfs3::mount::version, mount);
    address = address.with_port(config.rdma_port);
    if (config.fabric) {
      listen(*config.fabric);
    } else {
      listen_on_what_there_is();
    }
  }

  io::EventLoop& loop;
  ServerConfig config;
  io::Address address;
  server::Export exported;
  server::OpenFiles open_files;
  server::NfsService nfs;
  server::MountService mount;
  rpc::Dispatcher dispatcher;
  rpc::TcpServer tcp;
  std::map<fabric::Kind, transport::RdmaServer> rdma;
  server::Workers workers;  // last, so that it stops before the calls that it works on are gone

 private:
  void log(const io::Address& peer, const std::string& what) const {
    if (config.log) config.log(peer.to_string() + ": " + what);
  }

  rpc::ServerOptions rpc_options() const {
    return {.poll = config.poll,
            .admit =
                [this](const io::Address& peer) {
                  const bool admitted = exported.admits(peer);
                  if (!admitted) log(peer, "refused, because no --allow covers this address");
                  return admitted;
                },
            .on_closed =
                [this](const io::Address& peer, std::error_code reason) {
                  if (reason != Errc::connection_lost) log(peer, reason.message());
                }};
  }

  void listen(fabric::Kind kind) {
    address = rdma.try_emplace(kind, loop, kind, address, dispatcher, rpc_options(), config.rdma)
                  .first->second.address();
  }

  void listen_on_what_there_is() {
    try {
      if (!address.is_loopback()) listen(fabric::Kind::verbs);
    } catch (const std::system_error& failure) {
      if (failure.code() != Errc::no_device && config.log) {
        config.log("not listening on verbs: " + failure.code().message());
      }
    }
    try {
      listen(fabric::Kind::iwarp);
    } catch (const std::system_error& failure) {
      // An iWARP device takes the TCP port itself, and speaks the same protocol on it.
      if (rdma.empty() || failure.code() != std::errc::address_in_use) throw;
    }
  }
};

Server::Server(boost::asio::io_context& context, ServerConfig config) {
  io::EventLoop& loop = io::event_loop(context);
  loop.exclusively([&] { parts_ = std::make_unique<Parts>(loop, std::move(config)); });
}

Server::~Server() {
  parts_->loop.exclusively([this] { parts_.reset(); });
}

const std::filesystem::path& Server::export_path() const noexcept {
  return parts_->exported.config().directory;
}

io::Address Server::rdma_address() const noexcept { return parts_->address; }
io::Address Server::tcp_address() const noexcept { return parts_->tcp.address(); }

std::vector<fabric::Kind> Server::fabrics() const {
  std::vector<fabric::Kind> kinds;
  kinds.reserve(parts_->rdma.size());
  for (const auto& [kind, listener] : parts_->rdma) kinds.push_back(kind);
  return kinds;
}

Counters Server::counters(fabric::Kind fabric) const {
  Counters counters;
  parts_->loop.exclusively([&] { counters = parts_->rdma.at(fabric).counters(); });
  return counters;
}

}  // namespace keyhole
