// What every fabric must do alike.

#include <gmock/gmock.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/verbs/inventory.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"
#include "support/raw_peer.hpp"

namespace keyhole::test {
namespace {

using Operation = fabric::WorkRequest::Operation;
using State = fabric::Endpoint::State;
constexpr Access both_ways = Access::remote_read | Access::remote_write;

class EveryFabric : public testing::TestWithParam<Fabric> {};

TEST_P(EveryFabric, WritesAndReadsAnySizeAtAnyAlignment) {
  Connected link(GetParam());
  const Pages pages(300 * KiB);
  const Region region(link.domain(), pages.bytes(), both_ways);
  for (const std::size_t size : {1U, 2U, 3U, 4U, 1447U, 16383U, 16384U, 64754U, 64755U, 200001U}) {
    const Extent bytes = pages.bytes().subspan(size % 7, size);
    const Bytes data = pattern(size, size);
    ASSERT_TRUE(link.pair.write(data, region.remote(bytes))) << size;
    EXPECT_TRUE(same_bytes(bytes, data));
    Bytes copy(size);
    ASSERT_TRUE(link.pair.read(region.remote(bytes), copy)) << size;
    EXPECT_TRUE(same_bytes(copy, data));
  }
}

TEST_P(EveryFabric, RefusesWhatARegionDoesNotGrant) {
  const Pages page(1);
  const Extent bytes = page.bytes().subspan(100, 100);
  const auto write_survives = [&](Access access, std::ptrdiff_t offset, bool deregister = false) {
    Connected link(GetParam());
    Region region(link.domain(), bytes, access);
    const RemoteSlice slice = region.remote(bytes).subslice(static_cast<std::size_t>(offset), 1);
    if (deregister) region = {};
    return link.pair.write(from_hex("ff"), slice);
  };
  EXPECT_FALSE(write_survives(Access::remote_write, -1));
  EXPECT_FALSE(write_survives(Access::remote_write, 100));
  EXPECT_FALSE(write_survives(Access::remote_read, 0));
  EXPECT_FALSE(write_survives(Access::remote_write, 0, true));
  EXPECT_TRUE(same_bytes(page.bytes(), Bytes(page.bytes().size())));
  EXPECT_TRUE(write_survives(Access::remote_write, 99));
}

TEST_P(EveryFabric, TheSideThatRefusesAnAccessDoesNotTakeItForAnOrderlyClose) {
  Connected link(GetParam());
  const Pages page(1);
  const Region region(link.domain(), page.bytes(), Access::local_write | Access::remote_read);
  ASSERT_FALSE(link.pair.write(from_hex("ff"), region.remote(page.bytes().first(1))));
  const fabric::Endpoint& owner = link.pair.owner();
  ASSERT_TRUE(link.loop.run_until([&] { return owner.failed(); }, patience));
  EXPECT_NE(owner.failure(), io::closed_by_peer()) << owner.failure().message();
}

TEST_P(EveryFabric, AReadSucceedsEvenIfWhatIsPostedAfterItCompletesFirst) {
  Connected link(GetParam());
  Bytes source = pattern(MiB);
  Bytes sink(MiB);
  const Region exposed(link.domain(), source, Access::remote_read);
  const Region local(*link.pair.peer().domain(), sink, Access::remote_write);
  Recorder read;
  Recorder write;
  link.pair.peer().post({.operation = fabric::WorkRequest::Operation::read,
                         .local = local.local(sink),
                         .remote = exposed.remote(source),
                         .completer = &read});
  fabric::WorkRequest later = fabric::empty_write;
  later.completer = &write;
  link.pair.peer().post(later);
  ASSERT_TRUE(link.await(write) && link.await(read));
  EXPECT_TRUE(read.seen[0].ok() && write.seen[0].ok());
  EXPECT_TRUE(same_bytes(sink, source));
}

TEST_P(EveryFabric, QueuesMoreRequestsThanTheDeviceHolds) {
  constexpr std::size_t count = 1000;  // beyond the send queue's depth and the Read depth
  Connected link(GetParam());
  const Pages source(count);
  const Pages sink(count);
  std::ranges::copy(pattern(count), source.bytes().begin());
  const Region readable(link.domain(), source.bytes(), Access::remote_read);
  const Region writable(*link.pair.peer().domain(), sink.bytes(), Access::remote_write);

  Recorder last;
  for (std::size_t index = 0; index < count; ++index) {
    link.pair.peer().post({.operation = Operation::read,
                           .local = writable.local(sink.bytes().subspan(index, 1)),
                           .remote = readable.remote(index, 1),
                           .completer = index + 1 == count ? &last : nullptr});
  }
  ASSERT_TRUE(link.await(last));
  EXPECT_TRUE(last.seen[0].ok());
  EXPECT_TRUE(same_bytes(sink.bytes(), source.bytes()));
}

TEST_P(EveryFabric, DrainsWhatWasPostedWhenItDisconnects) {
  Connected link(GetParam());
  fabric::Endpoint& owner = link.pair.owner();
  const Pages page(1);
  const Region region(link.domain(), page.bytes(), Access::local_write);
  Recorder recorder;
  owner.post_receive(region.local(page.bytes()), recorder);
  owner.flush();
  owner.post({.local = region.local(page.bytes().first(1)), .completer = &recorder});
  owner.disconnect(errno_error(ECANCELED));
  owner.post({.local = region.local(page.bytes().first(1)), .completer = &recorder});

  ASSERT_TRUE(link.await(recorder, 3));
  for (const Completion& completion : recorder.seen) {
    EXPECT_EQ(completion.status, Completion::Status::flushed);
  }
  const auto both_closed = [&] {
    return owner.state() == State::closed && link.pair.peer().state() == State::closed;
  };
  ASSERT_TRUE(link.loop.run_until(both_closed, patience));
  EXPECT_EQ(owner.failure(), std::errc::operation_canceled);
  EXPECT_EQ(link.pair.peer().failure(), Errc::connection_lost);
}

TEST_P(EveryFabric, CarriesPrivateDataAndMessagesBothWays) {
  Counters counters;
  io::OwnedLoop loop;
  const fabric::EndpointOptions options{.counters = &counters};
  std::unique_ptr<RawPeer> acceptor;
  const auto listener =
      fabric::listen(GetParam().kind, loop.loop(), GetParam().address, options, [&](auto endpoint) {
        acceptor = std::make_unique<RawPeer>(loop, std::move(endpoint), pattern(20, 2));
      });
  RawPeer connector(loop,
                    fabric::connect(GetParam().kind, loop.loop(), listener->address(), options),
                    pattern(30, 3));
  connector.await_established();
  ASSERT_TRUE(acceptor);
  acceptor->await_established();
  // InfiniBand pads private data with zeros.
  EXPECT_TRUE(same_bytes(connector.endpoint().peer_private_data().first(20), pattern(20, 2)));
  EXPECT_TRUE(same_bytes(acceptor->endpoint().peer_private_data().first(30), pattern(30, 3)));

  for (const std::size_t size : {1U, 0U, 8192U}) {
    connector.send(pattern(size));
    acceptor->send(acceptor->receive().bytes);
    EXPECT_TRUE(same_bytes(connector.receive().bytes, pattern(size)));
  }
  connector.send(pattern(8193));  // one more than a receive holds
  EXPECT_THROW(acceptor->receive(), std::runtime_error);
}

TEST_P(EveryFabric, SaysWhenNobodyListens) {
  Counters counters;
  io::OwnedLoop loop;
  const fabric::EndpointOptions options{.counters = &counters};
  const io::Address closed = fabric::listen(GetParam().kind, loop.loop(), GetParam().address,
                                            options, fabric::Listener::OnEndpoint())
                                 ->address();
  RawPeer connector(loop, fabric::connect(GetParam().kind, loop.loop(), closed, options), {});
  connector.await_established();
  EXPECT_EQ(connector.endpoint().failure(), std::errc::connection_refused);
  EXPECT_THAT(connector.endpoint().failure().message(), testing::HasSubstr(closed.to_string()));
}

TEST_P(EveryFabric, TosIsReadBackFromTheSocketOrQueuePair) {
  // Only RoCE has the global route header that holds it.
  const bool hidden = GetParam().kind == fabric::Kind::verbs &&
                      (GetParam().capabilities().iwarp ||
                       fabric::verbs::list_devices().at(0).ports.at(0).link == "InfiniBand");
  const auto reported = [&](std::uint8_t tos) {
    return GetParam().kind == fabric::Kind::loop || hidden ? std::nullopt : std::optional(tos);
  };
  EXPECT_EQ(Connected(GetParam(), {.tos = 0x68}).pair.owner().tos(), reported(0x68));
  EXPECT_EQ(Connected(GetParam()).pair.owner().tos(), reported(0));
}

INSTANTIATE_TEST_SUITE_P(All, EveryFabric, testing::ValuesIn(fabrics()), by_parameter);

}  // namespace
}  // namespace keyhole::test
