// iWARP as it looks on the wire, against bytes from the RFCs and from Linux.

#include <gmock/gmock.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/frame_reader.hpp"
#include "keyhole/rpcrdma/io/endian.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"
#include "support/frames.hpp"
#include "support/raw_peer.hpp"

namespace keyhole::test {
namespace {

using namespace fabric::iwarp;

constexpr const char* request_key = "4d504120 49442052 65712046 72616d65";
constexpr const char* reply_key = "4d504120 49442052 65702046 72616d65";

SegmentHeader write_to(RemoteSlice target) {
  return {.tagged = true, .opcode = Opcode::write, .key = target.key, .offset = target.address};
}

TEST(Mpa, FramesTheSendOfRfc5044Figure5) {
  const Bytes frame = frame_of({.opcode = Opcode::send, .sequence = 1}, Bytes(24));
  EXPECT_TRUE(same_bytes(
      frame, from_hex("002a 4143 00000000 00000000 00000001") + Bytes(28) + from_hex("b7243ec3")));
}

TEST(Mpa, FitsFramesToTheSegmentSize) {
  EXPECT_EQ(max_ulpdu(1448), 1442);
  EXPECT_EQ(max_ulpdu(1450), 1442);
  EXPECT_EQ(max_ulpdu(40), 128);
  EXPECT_EQ(max_ulpdu(65464), 64768);
}

TEST(FrameReader, CopesWithAnySegmentation) {
  Bytes stream;
  Bytes expected;
  for (const std::size_t size :
       {65521U, 0U, 1U, 2U, 3U, 20001U, 65521U, 65521U, 5U, 65521U, 40002U}) {
    const Bytes payload = pattern(size, size);
    stream = stream + frame_of(write_to({.address = expected.size()}), payload);
    expected = expected + payload;
  }
  for (const bool bulk : {false, true}) {
    for (const std::size_t step : {1U, 7U, 1448U, 65536U, 1000000U}) {
      FrameCollector collector;
      ASSERT_EQ(collector.feed(stream, {step}, bulk), FrameReader::Status::ok);
      EXPECT_TRUE(same_bytes(collector.payloads, expected));
      EXPECT_TRUE(!bulk || collector.buffered == 0) << step;
    }
  }
}

TEST(FrameReader, CatchesDamageAnywhereInAFrame) {
  const Bytes good = frame_of(write_to({}), pattern(20001));
  for (const bool bulk : {false, true}) {
    for (const std::size_t offset :
         {std::size_t{5}, std::size_t{9000}, good.size() - 5, good.size() - 1}) {
      Bytes bad = good;
      bad[offset] ^= std::byte{1};
      EXPECT_EQ(FrameCollector().feed(bad, {bad.size()}, bulk), FrameReader::Status::bad_crc)
          << offset;
    }
  }
  // A length that no frame can have is the peer's doing only if the CRC is good.
  EXPECT_EQ(FrameCollector().feed(frame_of(Bytes(2)), {4}, true), FrameReader::Status::malformed);
  Bytes shortened = good;
  io::store_big(shortened.data(), std::uint16_t{2});
  EXPECT_EQ(FrameCollector().feed(shortened, {4}, true), FrameReader::Status::bad_crc);
}

// A TCP socket on one side, and our endpoint on the other.
class IwarpWire : public testing::Test {
 protected:
  void dial() {
    listener = fabric::listen(fabric::Kind::iwarp, loop.loop(), iwarp_fabric().address, options,
                              [this](auto endpoint) { adopt(std::move(endpoint)); });
    open(io::Socket::start_connecting(listener->address(), std::nullopt));
  }

  void handshake() {
    dial();
    put(from_hex(request_key) + from_hex("50 02 0004 0080 0080"));
    ASSERT_EQ(get(26).size(), 26);
  }

  void adopt(std::unique_ptr<fabric::Endpoint> endpoint) {
    ours = std::make_unique<RawPeer>(loop, std::move(endpoint), from_hex("abcd"));
  }

  void open(io::FileDescriptor descriptor) {
    socket = std::make_unique<io::Socket>(loop.loop(), std::move(descriptor), [] {});
  }

  void put(Bytes bytes) {
    iovec piece{bytes.data(), bytes.size()};
    std::error_code error;
    ASSERT_EQ(socket->send({&piece, 1}, error), bytes.size());
  }

  // Fewer, if the stream ends.
  Bytes get(std::size_t size) {
    Bytes bytes(size);
    std::size_t filled = 0;
    std::error_code error;
    await([&] {
      if (!socket) return false;
      for (std::size_t more = 1; more > 0 && filled < size; filled += more) {
        iovec piece{&bytes[filled], size - filled};
        more = socket->receive({&piece, 1}, error);
      }
      socket->await_readable();
      return filled == size || error;
    });
    bytes.resize(filled);
    return bytes;
  }

  void await(const std::function<bool()>& done) { ASSERT_TRUE(loop.run_until(done, patience)); }

  // The layer, type and code of the Terminate that ends the stream.
  Bytes terminate_code() {
    const Bytes frame = get(1000);
    if (frame.size() < 24) return {};
    EXPECT_TRUE(same_bytes(std::span(frame).subspan(2, 18),
                           from_hex("4147 00000000 00000002 00000001 00000000")));
    return {frame.begin() + 20, frame.begin() + 22};
  }

  Counters counters;
  fabric::EndpointOptions options{.counters = &counters, .crc = false};
  io::OwnedLoop loop;
  std::unique_ptr<fabric::Listener> listener;
  std::unique_ptr<RawPeer> ours;
  std::unique_ptr<io::Socket> socket;
};

TEST_F(IwarpWire, AnswersTheLinuxClientsRequest) {
  dial();
  put(from_hex(request_key) + from_hex("10 02 000c 0080 0000 f6ab0e18 01010303"));
  EXPECT_TRUE(same_bytes(get(26), from_hex(reply_key) + from_hex("10 02 0006 0080 0080 abcd")));
  EXPECT_TRUE(same_bytes(ours->endpoint().peer_private_data(), from_hex("f6ab0e18 01010303")));
}

TEST_F(IwarpWire, AnswersRevisionOneInKindAndAgreesToCrcs) {
  dial();
  put(from_hex(request_key) + from_hex("40 01 0000"));
  EXPECT_TRUE(same_bytes(get(22), from_hex(reply_key) + from_hex("40 01 0002 abcd")));
  ours->send(from_hex("01"));  // held until the initiator has spoken
  put(frame_of({.opcode = Opcode::send, .sequence = 1}, pattern(5)));
  EXPECT_TRUE(same_bytes(ours->receive().bytes, pattern(5)));
  EXPECT_TRUE(
      same_bytes(get(28), frame_of({.opcode = Opcode::send, .sequence = 1}, from_hex("01"))));
}

TEST_F(IwarpWire, PicksAReadyToReceiveMessageForAPeerToPeerRequest) {
  dial();
  put(from_hex(request_key) + from_hex("50 02 0004 c008 c008"));
  EXPECT_TRUE(same_bytes(get(26), from_hex(reply_key) + from_hex("50 02 0006 8080 8008 abcd")));
  put(frame_of(write_to({}), {}) + frame_of({.opcode = Opcode::send, .sequence = 1}, pattern(5)));
  EXPECT_TRUE(same_bytes(ours->receive().bytes, pattern(5)));
}

TEST_F(IwarpWire, RejectsARequestForMarkers) {
  dial();
  put(from_hex(request_key) + from_hex("80 01 0000"));
  EXPECT_TRUE(same_bytes(get(100), from_hex(reply_key) + from_hex("20 01 0000")));
  EXPECT_EQ(ours->endpoint().failure(), Errc::handshake_failed);
}

TEST_F(IwarpWire, FallsBackToRevisionOneWhenTheResponderHangsUp) {
  const io::Acceptor acceptor(loop.loop(), iwarp_fabric().address, std::nullopt,
                              [this](io::FileDescriptor accepted, const io::Address& /*peer*/) {
                                open(std::move(accepted));
                              });
  adopt(fabric::connect(fabric::Kind::iwarp, loop.loop(), acceptor.address(), options));
  EXPECT_TRUE(same_bytes(get(26), from_hex(request_key) + from_hex("10 02 0006 0080 0080 abcd")));
  socket.reset();
  EXPECT_TRUE(same_bytes(get(22), from_hex(request_key) + from_hex("00 01 0002 abcd")));
  put(from_hex(reply_key) + from_hex("00 01 0000"));
  ours->await_established();
  EXPECT_FALSE(ours->endpoint().failed());
}

TEST_F(IwarpWire, TerminatesOnABadCrc) {
  handshake();
  Bytes frame = frame_of({.opcode = Opcode::send, .sequence = 1}, pattern(5));
  frame.back() ^= std::byte{1};
  put(frame);
  EXPECT_TRUE(same_bytes(terminate_code(), from_hex("2002")));
  EXPECT_EQ(ours->unread(), 0);
}

TEST_F(IwarpWire, TerminatesEachViolationWithItsCode) {
  const std::vector<std::pair<SegmentHeader, const char*>> cases{
      {write_to({RemoteKey{7}}), "1100"},
      {{.tagged = true, .opcode = Opcode::read_response}, "0206"},
      {{.ddp_version = 2, .sequence = 1}, "1206"},
      {{.rdmap_version = 2, .sequence = 1}, "0205"},
      {{.opcode = Opcode{9}, .sequence = 1}, "0206"},
      {{.queue = Queue::read_request, .sequence = 1}, "1201"},
      {{.sequence = 2}, "1203"},
      {{.offset = 4, .sequence = 1}, "1204"},
      {{.opcode = Opcode::send_invalidate, .key = RemoteKey{7}, .sequence = 1}, "0109"},
      {{.opcode = Opcode::read_request, .queue = Queue::read_request, .sequence = 1}, "0100"},
  };
  for (const auto& [header, code] : cases) {
    handshake();
    put(frame_of(header, pattern(ReadRequest::size)));
    EXPECT_TRUE(same_bytes(terminate_code(), from_hex(code))) << code;
  }
}

TEST_F(IwarpWire, ReportsThePeersTerminate) {
  handshake();
  put(frame_of({.opcode = Opcode::terminate, .queue = Queue::terminate, .sequence = 1},
               from_hex("1101 0000")));
  await([&] { return ours->endpoint().failed(); });
  EXPECT_EQ(ours->endpoint().failure(), Errc::access_violation);
  EXPECT_THAT(ours->endpoint().failure().message(), testing::HasSubstr("out of bounds"));
}

TEST_F(IwarpWire, AHalfReceivedWriteStopsWhenItsKeyDies) {
  handshake();
  Bytes memory(40'000);
  Region region(*ours->endpoint().domain(), memory, Access::remote_write);
  const Bytes frame = frame_of(write_to(region.remote(memory)), Bytes(memory.size(), std::byte{1}));
  put({frame.begin(), frame.begin() + 1016});
  await([&] { return memory[999] == std::byte{1}; });
  region = {};
  put({frame.begin() + 1016, frame.end()});
  await([&] { return ours->endpoint().failed(); });
  EXPECT_EQ(std::ranges::count(memory, std::byte{1}), 1000);
}

TEST_F(IwarpWire, AQueuedReadResponseStopsWhenItsKeyDies) {
  handshake();
  Bytes memory(64 * MiB);  // more than the sockets will buffer
  Region region(*ours->endpoint().domain(), memory, Access::remote_read);
  Bytes request(ReadRequest::size);
  ReadRequest{region.remote(memory), region.remote(memory)}.encode(request.data());
  put(frame_of({.opcode = Opcode::read_request, .queue = Queue::read_request, .sequence = 1},
               request));
  ASSERT_EQ(get(16).size(), 16);

  region = {};
  std::ranges::fill(memory, std::byte{0x55});
  const Bytes rest = get(memory.size());
  EXPECT_LT(rest.size(), memory.size());
  EXPECT_TRUE(std::ranges::search_n(rest, 8, std::byte{0x55}).empty());
  EXPECT_EQ(ours->endpoint().failure(), Errc::access_violation);
}

TEST(Iwarp, WorksOverIpv6WithRevisionOneAndWithoutCrcs) {
  const Fabric ipv6{fabric::Kind::iwarp, io::Address::parse("::1").value_or(io::Address())};
  Connected link(ipv6, {.tos = 0x68, .crc = false, .mpa_revision = 1});
  Bytes memory(100'000);
  const Region region(link.domain(), memory, Access::remote_read | Access::remote_write);
  Bytes copy(memory.size());
  ASSERT_TRUE(link.pair.write(pattern(memory.size()), region.remote(memory)));
  ASSERT_TRUE(link.pair.read(region.remote(memory), copy));
  EXPECT_TRUE(same_bytes(copy, pattern(memory.size())));
  EXPECT_EQ(link.pair.owner().tos(), 0x68);
}

}  // namespace
}  // namespace keyhole::test
