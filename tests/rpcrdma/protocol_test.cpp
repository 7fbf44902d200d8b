// The transport's decisions, which need no connection.

#include "keyhole/rpcrdma/rpc/tcp/record_reader.hpp"
#include "keyhole/rpcrdma/transport/chunks/assembly.hpp"
#include "keyhole/rpcrdma/transport/chunks/chunk_plan.hpp"
#include "keyhole/rpcrdma/transport/flow/credits.hpp"
#include "keyhole/rpcrdma/transport/wire/private_data.hpp"
#include "support/data.hpp"

namespace keyhole::test {
namespace {

using namespace transport;
using CallForm = ChunkPlan::CallForm;

Header::Verdict decode(Header& header, const Bytes& bytes) {
  xdr::Reader in(bytes);
  return header.decode(in);
}

const char* const full_header =
    "00000007 00000001 00000020 00000000"
    "00000001 00000064 000000a1 00000010 00000001 00000002 00000000"
    "00000001 00000002 000000b1 00000020 00000000 00000003 000000b2 00000004 00000000 00000004 "
    "00000000"
    "00000001 00000001 000000c1 00000030 00000000 00000005";

TEST(Header, IsLaidOutAsInRfc8166) {
  Header header;
  ASSERT_EQ(decode(header, from_hex(full_header)), Header::Verdict::good);
  EXPECT_EQ(header.xid, rpc::Xid{7});
  EXPECT_EQ(header.credits, 32);
  ASSERT_EQ(header.read_list.size(), 1);
  EXPECT_EQ(header.read_list[0].position, 100);
  EXPECT_EQ(header.read_list[0].slice, (RemoteSlice{RemoteKey{0xa1}, 16, 0x100000002}));
  ASSERT_EQ(header.write_list().size(), 1);
  EXPECT_EQ(total_length(header.write_list()[0]), 36);
  ASSERT_NE(header.reply_chunk(), nullptr);
  EXPECT_EQ(header.size(),
            minimal_header_size + read_chunk_size(1) + write_chunk_size(2) + reply_chunk_size(1));

  Bytes again(header.size());
  xdr::Writer out(again);
  header.encode(out);
  EXPECT_TRUE(same_bytes(again, from_hex(full_header)));
}

TEST(Header, IsNeverGoodWhenCutShort) {
  Header header;
  for (Bytes bytes = from_hex(full_header); !bytes.empty();) {
    bytes.pop_back();
    EXPECT_EQ(decode(header, bytes),
              bytes.size() < 28 ? Header::Verdict::too_short : Header::Verdict::malformed);
  }
}

TEST(Header, ErrChunkIsGoodAlthoughShort) {
  Header header;
  EXPECT_EQ(decode(header, from_hex("00000007 00000001 00000001 00000004 00000002")),
            Header::Verdict::good);
  EXPECT_EQ(header.error, ErrorCode::chunk);
}

TEST(Header, AFalseSegmentCountAllocatesNothing) {
  Header header;
  EXPECT_EQ(
      decode(header, from_hex("00000007 00000001 00000001 00000000 00000000 00000001 ffffffff")),
      Header::Verdict::malformed);
  EXPECT_LE(header.write_list()[0].capacity(), 1);
}

TEST(PrivateData, IsLaidOutAsInRfc8797) {
  const PrivateData linux_client{true, 4096, 4096};
  EXPECT_TRUE(same_bytes(linux_client.encode(), from_hex("f6ab0e18 01010303")));
  EXPECT_EQ(PrivateData::decode(from_hex("aabbcc f6ab0e18 01fe00ff 00")),
            (PrivateData{false, 1024, 262144}));
  EXPECT_EQ(PrivateData::decode(from_hex("f6ab0e18 02010303")), PrivateData{});
  EXPECT_EQ(PrivateData::decode(from_hex("f6ab0e18 010103")), PrivateData{});
}

TEST(ChunkPlan, ChangesExactlyAtTheThreshold) {
  const MessageShape small{100, 0, 1, 1024};
  EXPECT_EQ(plan_chunks({100, 896, 1, 1024}, small, false), ChunkPlan{});
  EXPECT_EQ(plan_chunks({100, 897, 1, 1024}, small, false), ChunkPlan{CallForm::reduced});
  EXPECT_EQ(plan_chunks({996, 0, 1, 1024}, small, false), ChunkPlan{});
  EXPECT_EQ(plan_chunks({1000, 0, 1, 1024}, small, false), ChunkPlan{CallForm::long_call});
  EXPECT_EQ(plan_chunks(small, {100, 896, 1, 1024}, false), ChunkPlan{});
  EXPECT_EQ(plan_chunks(small, {100, 897, 1, 1024}, false), ChunkPlan{.write_chunk = true});
  EXPECT_EQ(plan_chunks(small, {1000, 0, 1, 1024}, false), ChunkPlan{.reply_chunk = true});
}

TEST(ChunkPlan, CountsTheRoomThatChunksTakeInTheHeader) {
  EXPECT_EQ(plan_chunks({996, 0, 1, 1024}, {996, 8, 1, 1024}, false),
            (ChunkPlan{CallForm::long_call, true, true}));
  EXPECT_EQ(plan_chunks({700, 5000, 16, 1024}, {100, 0, 1, 1024}, false),
            ChunkPlan{CallForm::long_call});
}

TEST(ChunkPlan, NeverCopiesALargePayload) {
  const MessageShape large{100, 16 * KiB, 1, 64 * KiB};
  const MessageShape small{100, 1, 1, 64 * KiB};
  EXPECT_EQ(plan_chunks(large, large, false), (ChunkPlan{CallForm::reduced, true}));
  EXPECT_EQ(plan_chunks(small, small, true), (ChunkPlan{CallForm::reduced, true}));
}

TEST(Credits, StartAtOneAndFollowTheGrantWithinBounds) {
  Credits credits(4);
  const auto take_all = [&] {
    while (credits.available()) credits.take();
    return credits.in_use();
  };
  EXPECT_EQ(take_all(), 1);
  credits.on_grant(1000);
  EXPECT_EQ(take_all(), 4);
  credits.on_grant(0);
  for (int count = 0; count < 4; ++count) credits.release();
  EXPECT_EQ(take_all(), 1);
}

// The result has 'i' for an inline byte, a segment's key for one of its bytes, and '0' for padding.
std::string assemble(MessageType type, std::size_t inline_size,
                     const std::vector<std::tuple<std::uint32_t, char, std::uint32_t>>& segments) {
  Header header;
  header.type = type;
  for (const auto& [position, key, length] : segments) {
    header.read_list.push_back({position, {static_cast<RemoteKey>(key), length}});
  }
  Assembly assembly;
  if (!assembly.plan(header, inline_size, 64)) return "refused";
  std::string text(assembly.size, '?');
  const auto mark = [&](std::size_t to, std::size_t length, char with) {
    text.replace(to, length, length, with);
  };
  for (const auto& copy : assembly.copies) mark(copy.to, copy.length, 'i');
  for (const auto& read : assembly.reads)
    mark(read.to, read.from.length, static_cast<char>(read.from.key));
  for (const auto& padding : assembly.paddings) mark(padding.to, padding.length, '0');
  return text;
}

TEST(Assembly, PutsChunksAtTheirPositionsAndRoundsThemUp) {
  EXPECT_EQ(assemble(MessageType::message, 8, {{4, 'a', 2}, {4, 'b', 3}}), "iiiiaabbb000iiii");
  EXPECT_EQ(assemble(MessageType::message, 8, {{4, 'a', 1}, {4, 'p', 3}}), "iiiiapppiiii");
  EXPECT_EQ(assemble(MessageType::message, 8, {{4, 'a', 1}, {12, 'b', 1}}), "iiiia000iiiib000");
  EXPECT_EQ(
      assemble(MessageType::no_message, 0, {{0, 'x', 6}, {0, 'e', 0}, {0, 'y', 6}, {4, 'a', 3}}),
      "xxxxaaa0xxyyyyyy");
}

TEST(Assembly, RefusesWhatMakesNoMessage) {
  EXPECT_EQ(assemble(MessageType::message, 8, {{2, 'a', 4}}), "refused");
  EXPECT_EQ(assemble(MessageType::message, 8, {{12, 'a', 4}}), "refused");
  EXPECT_EQ(assemble(MessageType::message, 8, {{8, 'a', 4}, {4, 'b', 4}}), "refused");
  EXPECT_EQ(assemble(MessageType::message, 8, {{0, 'a', 4}}), "refused");
  EXPECT_EQ(assemble(MessageType::no_message, 0, {}), "refused");
  EXPECT_EQ(assemble(MessageType::message, 8, {{4, 'a', UINT32_MAX}, {4, 'b', 5}}), "refused");
}

TEST(RecordReader, JoinsFragmentsUnderAnySegmentation) {
  const Bytes stream =
      from_hex("80000002 0102  00000001 03 00000000 80000002 0405  80000000  80000001 06");
  const std::vector expected{from_hex("0102"), from_hex("030405"), Bytes(), from_hex("06")};
  for (std::size_t step = 1; step <= stream.size(); ++step) {
    rpc::RecordReader reader(3);
    std::vector<Bytes> records;
    for (std::span rest(stream); !rest.empty();) {
      const std::size_t size = std::min(step, rest.size());
      std::ranges::copy(rest.first(size), reader.room().begin());
      reader.commit(size);
      rest = rest.subspan(size);
      while (const auto record = reader.next())
        records.emplace_back(record->begin(), record->end());
    }
    EXPECT_EQ(records, expected) << step;
  }
}

TEST(RecordReader, RefusesFragmentsThatAddUpToTooMuch) {
  rpc::RecordReader reader(3);
  const Bytes stream = from_hex("00000002 0102 80000002");
  std::ranges::copy(stream, reader.room().begin());
  reader.commit(stream.size());
  EXPECT_FALSE(reader.next());
  EXPECT_TRUE(reader.too_long());
}

}  // namespace
}  // namespace keyhole::test
