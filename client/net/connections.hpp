#pragma once

#include <coroutine>
#include <list>
#include <map>
#include <string>

#include "keyhole/client/url.hpp"
#include "keyhole/rpcrdma/io/task.hpp"
#include "keyhole/rpcrdma/rpc/client.hpp"

namespace keyhole::client {

/// A session's connections to its server: those for NFS, and TCP ones for MOUNT and rpcbind.
class Connections : NonMovable {
 public:
  /// The NULL procedure of a version of NFS, and its default ports.
  struct Service {
    rpc::Procedure null;
    std::uint16_t rdma_port = 0;
    std::uint16_t tcp_port = 0;
  };

  Connections(io::EventLoop& loop, const Url& url, MemoryRegistry& memory,
              rpc::CallObserver observer);

  /// Tries each address of the host until one answers the NULL procedure.
  io::Task<> connect(Service service);

  bool connected() const noexcept { return !nfs_.empty(); }
  /// These throw std::system_error unless connect() has succeeded.
  rpc::Client& nfs() const {
    if (closed_ || !connected()) throw_unusable();
    return *nfs_.front();
  }
  /// Round robin over the `nconnect` connections.
  rpc::Client& next_nfs() {
    nfs();
    turn_ = turn_ + 1 < nfs_.size() ? turn_ + 1 : 0;
    return *nfs_[turn_];
  }
  const std::vector<rpc::Client*>& all_nfs() const noexcept { return nfs_; }
  rpc::Client& tcp(std::uint16_t port);
  /// Asks the server's rpcbind for a program's TCP port.
  io::Task<std::uint16_t> find_port(std::uint32_t program, std::uint32_t version);

  const Counters& counters() const noexcept { return counters_; }

  void cancel(io::OperationId operation);
  /// Closes permanently: every call fails, now and from now on.
  void close();

 private:
  class Resolution;

  io::Task<std::vector<io::Address>> resolve();
  io::Task<std::error_code> try_null_call(rpc::Client& client) const;
  io::Task<std::error_code> try_address(io::Address address);
  io::Task<std::error_code> try_registered_port(io::Address address, std::error_code failure);
  io::Task<std::error_code> with_tcp_hint(io::Address address, std::error_code failure);
  rpc::Client& client_for(Protocol protocol, const io::Address& address, Duration timeout,
                          std::size_t number = 0);
  void adopt(const io::Address& address);
  void check_open() const;
  void throw_unusable() const;

  io::EventLoop& loop_;
  const Url& url_;
  MemoryRegistry& memory_;
  rpc::CallObserver observer_;
  Counters counters_;
  rpc::Credential credential_;
  Service service_;
  bool closed_ = false;
  // Clients stay until close(), because a coroutine that is done with one is still in its callback.
  std::map<std::tuple<Protocol, std::string, Duration, std::size_t>, rpc::Client> clients_;
  std::vector<rpc::Client*> nfs_;
  std::size_t turn_ = 0;
  io::Address address_;
  std::list<Resolution*> resolutions_;
};

}  // namespace keyhole::client
