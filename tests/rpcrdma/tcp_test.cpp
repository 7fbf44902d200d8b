// ONC RPC over TCP.

#include "keyhole/rpcrdma/rpc/tcp_client.hpp"
#include "keyhole/rpcrdma/rpc/tcp_server.hpp"
#include "support/echo_rig.hpp"

namespace keyhole::test {
namespace {

TEST(Tcp, CarriesCallsOfAnySizeWithTheirCredential) {
  ClientRig rig;
  EchoService service;
  rpc::Dispatcher dispatcher;
  dispatcher.add(echo_procedure.program, echo_procedure.version, service);
  rpc::TcpServer server(rig.loop.loop(), dispatcher, {});
  const rpc::Identity identity{1000, 100, 2, {4, 27}};
  rig.client = std::make_unique<rpc::Client>(
      rig.loop.loop(), rig.counters,
      rpc::tcp_connector(rig.loop.loop(), server.listen(iwarp_fabric().address), {.tos = 0x68}),
      rpc::ClientOptions{.credential = {identity, "host"}});

  for (const std::size_t size : {0U, 1U, 16383U, 1048575U}) EXPECT_TRUE(rig.echo(size, 3)) << size;
  EXPECT_TRUE(echo_together(rig, 200, 100'000));
  Bytes memory = pattern(MiB);
  for (const std::size_t count : {256U, 2000U}) {
    EchoCall scattered(pieces_of(memory, count, 99, 200),
                       pieces_of(Extent(memory).last(MiB / 2), count, 99, 100));
    EXPECT_TRUE(rig.echo(scattered));
  }
  EXPECT_EQ(service.last_header.identity, identity);
  EXPECT_EQ(rig.client->info().value_or(rpc::ConnectionInfo{}).tos, 0x68);

  EXPECT_EQ(error_of([&] { rig.client->switch_strategy("bounce", {}); }), Errc::unsupported);

  EchoCall too_large(2 * MiB);
  EXPECT_FALSE(rig.echo(too_large));
  EXPECT_EQ(too_large.error, Errc::connection_lost);
}

TEST(Tcp, ATimeoutNamesOnlyTheOptionThatItsProgramHas) {
  for (const bool has_option : {false, true}) {
    ClientRig rig;
    const rpc::Dispatcher dispatcher;
    io::OwnedLoop never_run;
    rpc::TcpServer silent(never_run.loop(), dispatcher, {});
    rpc::ClientOptions options{.timeout = std::chrono::milliseconds(20)};
    if (has_option) options.timeout_remedy = "raise --wait";
    rig.client = std::make_unique<rpc::Client>(
        rig.loop.loop(), rig.counters,
        rpc::tcp_connector(rig.loop.loop(), silent.listen(iwarp_fabric().address)), options);
    EchoCall call(1);
    EXPECT_FALSE(rig.echo(call));
    EXPECT_TRUE(
        call.error.message().ends_with(has_option ? "or raise --wait" : "or raise the timeout"))
        << call.error.message();
  }
}

}  // namespace
}  // namespace keyhole::test
