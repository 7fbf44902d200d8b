#pragma once

#include <deque>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/transport/requester.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"
#include "support/connected.hpp"
#include "support/echo.hpp"

namespace keyhole::test {

inline transport::RequesterOptions options_for(const Fabric& fabric,
                                               const std::string& strategy = "auto") {
  return {.fabric = fabric.kind,
          .strategy = {strategy, Safety::none},
          .inline_size = 4 * KiB,
          .poll = Duration::zero()};
}

/// A loop, and a client on it that can be pointed at any server.
struct ClientRig {
  void connect(const io::Address& server, const transport::RequesterOptions& options,
               Duration timeout = patience) {
    client = std::make_unique<rpc::Client>(
        loop.loop(), counters, transport::rdma_connector(loop.loop(), server, memory, options),
        rpc::ClientOptions{.timeout = timeout});
  }

  [[nodiscard]] bool await(const std::function<bool()>& done) {
    return loop.run_until(done, patience);
  }
  [[nodiscard]] bool await(const EchoCall& call) {
    return await([&] { return call.endings > 0; });
  }

  testing::AssertionResult echo(EchoCall& call) {
    client->submit(call);
    if (!await(call)) client->close();
    return call.echoed();
  }

  testing::AssertionResult echo(std::size_t payload_size, std::size_t ballast_size = 0) {
    EchoCall call(payload_size, ballast_size);
    return echo(call);
  }

  rpc::ConnectionInfo::Rdma info() const {
    return client->info()
        .value_or(rpc::ConnectionInfo{})
        .rdma.value_or(rpc::ConnectionInfo::Rdma{});
  }

  io::OwnedLoop loop;
  Counters counters;
  MemoryRegistry memory;
  std::unique_ptr<rpc::Client> client;
};

/// Our requester and our responder, with the echo program between them.
struct EchoRig : ClientRig {
  EchoRig(const Fabric& fabric, const transport::RequesterOptions& options,
          const transport::ResponderOptions& server_options = {}, Duration timeout = patience)
      : server(loop.loop(), dispatcher, {.poll = Duration::zero()}, server_options),
        address(server.listen(fabric.kind, fabric.address)) {
    dispatcher.add(echo_procedure.program, echo_procedure.version, service);
    connect(address, options, timeout);
  }

  explicit EchoRig(const FabricAndStrategy& pair)
      : EchoRig(pair.fabric, options_for(pair.fabric, pair.strategy)) {}

  EchoService service;
  rpc::Dispatcher dispatcher;
  transport::RdmaServer server;
  io::Address address;
};

/// Has `count` calls in flight at once.
inline testing::AssertionResult echo_together(ClientRig& rig, std::size_t count, std::size_t size) {
  std::deque<EchoCall> calls;
  for (std::size_t index = 0; index < count; ++index)
    rig.client->submit(calls.emplace_back(size + index));
  if (!rig.await([&] { return std::ranges::all_of(calls, &EchoCall::endings); }))
    rig.client->close();
  for (const EchoCall& call : calls) {
    if (!call.echoed()) return call.echoed();
  }
  return testing::AssertionSuccess();
}

/// `count` pieces of `size` bytes, each `stride` after the last.
inline std::vector<Extent> pieces_of(Extent memory, std::size_t count, std::size_t size,
                                     std::size_t stride) {
  std::vector<Extent> pieces;
  pieces.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    pieces.push_back(memory.subspan(index * stride, size));
  }
  return pieces;
}

}  // namespace keyhole::test
