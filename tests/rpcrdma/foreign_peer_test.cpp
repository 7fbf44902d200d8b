// Each half of the transport against a peer that is not ours, and not always well behaved.

#include <gmock/gmock.h>

#include "keyhole/rpcrdma/transport/wire/header.hpp"
#include "support/echo_rig.hpp"
#include "support/raw_peer.hpp"

namespace keyhole::test {
namespace {

using transport::Header;
using transport::MessageType;

template <class... Body>
Bytes encode(const Body&... body) {
  Bytes bytes;
  xdr::encode_into(bytes, body...);
  return bytes;
}

Bytes join(const Header& header, const Bytes& body) {
  Bytes bytes(header.size() + body.size());
  xdr::Writer out(bytes);
  header.encode(out);
  out.fixed_opaque(body);
  return bytes;
}

// Returns what follows the header.
Bytes split(const Bytes& message, Header& header) {
  xdr::Reader in(message);
  EXPECT_EQ(header.decode(in), Header::Verdict::good);
  return {in.rest().begin(), in.rest().end()};
}

class ForeignRequester : public testing::TestWithParam<Fabric> {
 protected:
  ForeignRequester() {
    peer.await_established();
    header.xid = xid;
  }

  // An echo call, whose payload's bytes are left out.
  static Bytes reduced_call(std::uint32_t payload_size) {
    return encode(xid, 0U, 2U, echo_procedure, 0U, 0U, 0U, 0U, 0U, payload_size, echo_trailer);
  }

  Bytes answer_to(const Bytes& message) {
    peer.send(message);
    return peer.receive().bytes;
  }

  static constexpr rpc::Xid xid{7};
  static constexpr std::uint32_t payload_position = 48;
  const Bytes err_chunk = from_hex("00000007 00000001 00000040 00000004 00000002");

  EchoRig rig{GetParam(), options_for(GetParam())};
  RawPeer peer{
      rig.loop,
      fabric::connect(GetParam().kind, rig.loop.loop(), rig.address, {.counters = &rig.counters}),
      {}};
  Header header;
};

TEST_P(ForeignRequester, AnUnknownVersionGetsErrVers) {
  header.version = 2;
  EXPECT_TRUE(
      same_bytes(answer_to(join(header, reduced_call(0))),
                 from_hex("00000007 00000002 00000040 00000004 00000001 00000001 00000001")));
}

TEST_P(ForeignRequester, ABadHeaderGetsErrChunk) {
  for (const MessageType type : {MessageType::padded, MessageType::no_message, MessageType{9}}) {
    header.type = type;
    EXPECT_TRUE(same_bytes(answer_to(join(header, reduced_call(0))), err_chunk));
  }
  header.type = MessageType::message;
  EXPECT_TRUE(same_bytes(answer_to(join(header, encode(8U, 0U, 2U))), err_chunk));  // another XID
  EXPECT_TRUE(same_bytes(answer_to(join(header, {})), err_chunk));
  header.read_list.push_back({payload_position, {RemoteKey{1}, UINT32_MAX}});
  EXPECT_TRUE(same_bytes(answer_to(join(header, reduced_call(0))), err_chunk));
}

TEST_P(ForeignRequester, WhatMustBeDroppedIsDroppedInSilence) {
  peer.send(pattern(27));
  peer.send(err_chunk);
  peer.send(from_hex("00000007 00000001 00000001 00000003 00000000 00000000 00000000"));
  Header reply;
  split(answer_to(join(header, reduced_call(0))), reply);
  EXPECT_EQ(reply.type, MessageType::message);
  EXPECT_EQ(rig.server.counters().discarded_messages, 3);
}

TEST_P(ForeignRequester, ChunksMayHaveManySegmentsAndBringTheirOwnPadding) {
  const Bytes data = pattern(1001);
  Bytes padded = data;
  padded.resize(1004);
  const auto source = peer.keep(padded, Access::remote_read);
  const auto target = peer.keep(Bytes(1100, std::byte{0xEE}), Access::remote_write);
  for (std::size_t offset = 0; offset < 1001; offset += 91) {
    header.read_list.push_back({payload_position, source.remote.subslice(offset, 91)});
  }
  header.read_list.push_back({payload_position, source.remote.subslice(1001, 3)});
  header.add_write_chunk() = {target.remote.subslice(0, 1), target.remote.subslice(1, 1050),
                              target.remote.subslice(1051, 4)};
  header.add_reply_chunk() = {peer.keep(Bytes(5000), Access::remote_write).remote};

  Header reply;
  const Bytes body = split(answer_to(join(header, reduced_call(1001))), reply);
  EXPECT_TRUE(same_bytes(body, encode(xid, 1U, 0U, 0U, 0U, 0U, 0U, 1001U, echo_trailer)));
  ASSERT_EQ(reply.write_list().size(), 1);
  EXPECT_THAT(reply.write_list()[0],
              testing::ElementsAre(target.remote.subslice(0, 1), target.remote.subslice(1, 1000),
                                   target.remote.subslice(1051, 0)));
  ASSERT_NE(reply.reply_chunk(), nullptr);
  EXPECT_EQ(transport::total_length(*reply.reply_chunk()), 0);
  EXPECT_TRUE(same_bytes(target.local.bytes().first(1001), data));
  EXPECT_EQ(target.local.bytes()[1001], std::byte{0xEE});  // no padding was written
}

TEST_P(ForeignRequester, APositionZeroChunkMayComeWithADataChunk) {
  header.type = MessageType::no_message;
  const auto call = peer.keep(reduced_call(3), Access::remote_read);
  header.read_list = {
      {0, call.remote.subslice(0, 21)},
      {0, call.remote.subslice(21, call.remote.length - 21)},
      {payload_position, peer.keep(from_hex("616263"), Access::remote_read).remote}};
  header.add_write_chunk();  // empty, which asks for the payload inline
  Header reply;
  EXPECT_TRUE(
      same_bytes(split(answer_to(join(header, {})), reply),
                 encode(xid, 1U, 0U, 0U, 0U, 0U, 0U, std::string_view("abc"), echo_trailer)));
}

TEST_P(ForeignRequester, AReplyThatDoesNotFitGetsErrChunk) {
  // This peer sent no private data, so the threshold is 1024.
  header.read_list.push_back(
      {payload_position, peer.keep(pattern(2000), Access::remote_read).remote});
  EXPECT_TRUE(same_bytes(answer_to(join(header, reduced_call(2000))), err_chunk));
  header.add_write_chunk() = {peer.keep(Bytes(1999), Access::remote_write).remote};
  EXPECT_TRUE(same_bytes(answer_to(join(header, reduced_call(2000))), err_chunk));
}

INSTANTIATE_TEST_SUITE_P(All, ForeignRequester, testing::ValuesIn(fabrics()), by_parameter);

// Only on the software fabrics: a bad invalidation can crash a machine that runs rxe.
class ForeignResponder : public testing::TestWithParam<Fabric> {
 protected:
  ForeignResponder() {
    rig.connect(listener->address(), options_for(GetParam(), "frwr"));
    header = receive(call);
  }
  ~ForeignResponder() override { rig.client->close(); }

  // Returns the header that a proper reply would have.
  Header receive(EchoCall& next) {
    rig.client->submit(next);
    EXPECT_TRUE(rig.await([&] { return peer != nullptr; }));
    Header received;
    split(peer->receive().bytes, received);
    received.read_list.clear();
    return received;
  }

  Bytes reply() const {
    return join(header, encode(header.xid, 1U, 0U, 0U, 0U, 0U, 0U, 9000U, echo_trailer));
  }

  std::error_code error_after(const Bytes& message, std::optional<RemoteKey> invalidate = {}) {
    peer->send(message, invalidate);
    EXPECT_TRUE(rig.await(call));
    return call.error;
  }

  RemoteSlice& segment() { return header.write_list()[0][0]; }

  ClientRig rig;
  Counters peer_counters;
  std::unique_ptr<RawPeer> peer;
  std::unique_ptr<fabric::Listener> listener =
      fabric::listen(GetParam().kind, rig.loop.loop(), GetParam().address,
                     {.counters = &peer_counters}, [this](auto endpoint) {
                       // Like Linux, it does not say that it will invalidate, and then does.
                       peer = std::make_unique<RawPeer>(rig.loop, std::move(endpoint),
                                                        bytes_of({false, 4096, 4096}));
                     });
  EchoCall call{9000};
  EchoCall second{9000};
  EchoCall third{9000};
  Header header;
};

TEST_P(ForeignResponder, StrayMessagesAreIgnored) {
  peer->send(pattern(3));
  peer->send(from_hex("00000001 00000001 00000001 00000000 00000000 00000000 00000000"));
  peer->write(call.sent, segment());
  EXPECT_FALSE(error_after(reply(), segment().key));
  EXPECT_TRUE(call.echoed());
  EXPECT_EQ(rig.counters.discarded_messages, 2);
  EXPECT_EQ(rig.counters.remote_invalidations, 1);
  EXPECT_EQ(rig.counters.local_invalidations, 1);
}

TEST_P(ForeignResponder, ARepeatedReplyEndsNoCallTwice) {
  peer->send(reply());
  peer->send(reply());
  ASSERT_TRUE(rig.await([&] { return call.endings > 0 && rig.counters.discarded_messages == 1; }));
  receive(second);
  EXPECT_EQ(call.endings, 1);
  EXPECT_EQ(second.endings, 0);
}

TEST_P(ForeignResponder, ErrVersNamesTheVersions) {
  header.type = MessageType::error;
  header.error = transport::ErrorCode::version;
  header.versions = {2, 3};
  EXPECT_THAT(error_after(join(header, {})).message(), testing::HasSubstr("versions 2 to 3"));
  EXPECT_EQ(rig.counters.local_invalidations, 2);
}

TEST_P(ForeignResponder, AGrantOfZeroStillAllowsOneCall) {
  header.credits = 0;
  ASSERT_FALSE(error_after(reply()));
  EXPECT_NE(receive(second).xid, header.xid);
}

TEST_P(ForeignResponder, ALengthBeyondTheChunkEndsTheConnection) {
  ++segment().length;
  EXPECT_EQ(error_after(reply()), Errc::protocol_violation);
}

TEST_P(ForeignResponder, AChunkThatWasNotOfferedEndsTheConnection) {
  header.add_reply_chunk() = {segment()};
  header.type = MessageType::no_message;
  EXPECT_EQ(error_after(join(header, {})), Errc::protocol_violation);
}

TEST_P(ForeignResponder, InvalidatingAnotherCallsKeyEndsTheConnection) {
  ASSERT_FALSE(error_after(reply()));
  header = receive(second);
  peer->send(reply(), receive(third).write_list()[0][0].key);
  ASSERT_TRUE(rig.await(third));
  EXPECT_EQ(second.error, Errc::protocol_violation);
  EXPECT_EQ(third.error, Errc::protocol_violation);
}

TEST_P(ForeignResponder, AWriteAfterTheCallHasEndedDoesNotLand) {
  ASSERT_FALSE(error_after(reply()));
  peer->write(call.sent, segment());
  ASSERT_TRUE(rig.await([&] { return peer->endpoint().failed(); }));
  EXPECT_TRUE(same_bytes(call.received, Bytes(9000)));
}

INSTANTIATE_TEST_SUITE_P(Software, ForeignResponder, testing::Values(loop_fabric(), iwarp_fabric()),
                         by_parameter);

}  // namespace
}  // namespace keyhole::test
