#pragma once

#include <memory>
#include <thread>

#include "keyhole/client/url.hpp"
#include "keyhole/rpcrdma/io/run_task.hpp"
#include "keyhole/server/server.hpp"
#include "support/data.hpp"
#include "support/matrix.hpp"

namespace keyhole::test {

/// Our server on a temporary folder. It runs while `loop` does.
class Served {
 public:
  explicit Served(const Fabric& fabric,
                  ExportConfig rules = {.writable = true, .squash_root = false})
      : fabric_(fabric) {
    std::filesystem::create_directory(folder());
    rules.directory = folder();
    rules.clients = {Network::parse(fabric.address.host())};
    server = std::make_unique<Server>(loop.context(), ServerConfig{.exported = rules,
                                                                   .listen = fabric.address,
                                                                   .fabric = fabric.kind,
                                                                   .rdma_port = 0,
                                                                   .tcp_port = 0});
  }

  /// The export, and the folder that holds it.
  std::filesystem::path folder() const { return outside() / "export"; }
  const std::filesystem::path& outside() const { return outside_.path(); }

  Url url(std::string_view options = "") const {
    Url url{.host = fabric_.address.host(), .path = folder()};
    url.options.rdma.fabric = fabric_.kind;
    url.options.set_all(options);
    const bool rdma = url.options.protocol == Protocol::rdma;
    url.options.port = (rdma ? server->rdma_address() : server->tcp_address()).port();
    return url;
  }

  template <class T>
  T run(io::Task<T> task) {
    return io::run_task(loop, std::move(task));
  }

 private:
  Fabric fabric_;
  TemporaryFolder outside_;

 public:
  io::OwnedLoop loop;
  std::unique_ptr<Server> server;
};

/// Runs a loop on a thread, for as long as it lives.
class Background : NonMovable {
 public:
  explicit Background(io::OwnedLoop& loop) : loop_(loop), thread_([this] { loop_.run(); }) {}
  ~Background() {
    loop_.stop();
    thread_.join();
  }

 private:
  io::OwnedLoop& loop_;
  std::thread thread_;
};

}  // namespace keyhole::test
