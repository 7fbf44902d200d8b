// RC_PARAMS in the environment gives these another seed, or more cases.

#include <gtest/gtest.h>

#include "keyhole/rpcrdma/io/os/send_batch.hpp"
#include "keyhole/rpcrdma/rpc/codec.hpp"
#include "keyhole/rpcrdma/transport/chunks/assembly.hpp"
#include "keyhole/rpcrdma/transport/chunks/chunk_plan.hpp"
#include "support/frames.hpp"

// It needs GoogleTest, and does not include it.
#include <rapidcheck/gtest.h>

namespace keyhole::test {
namespace {

using namespace transport;

// NOLINTNEXTLINE(*-mt-unsafe): there is one thread so far
[[maybe_unused]] const int seeded = ::setenv("RC_PARAMS", "seed=1 max_success=500", 0);

// Both ends included, and as often near the first as anywhere.
rc::Gen<std::size_t> between(std::size_t least, std::size_t most) {
  return rc::gen::resize(rc::kNominalSize,
                         rc::gen::oneOf(rc::gen::inRange(least, most + 1),
                                        rc::gen::inRange(least, std::min(most, least + 20) + 1)));
}

MessageShape any_shape() {
  const std::size_t threshold = *between(1, 32) * KiB;
  const std::size_t reduced = xdr::unit * *between(6, threshold / 3);
  // Often so that the whole message is within a few bytes of the threshold.
  const std::size_t edge = threshold - std::min(threshold, reduced + minimal_header_size + 8);
  return {reduced, *rc::gen::oneOf(between(0, 2 * MiB), between(edge, edge + 16)),
          *between(1, max_segments), threshold};
}

RC_GTEST_PROP(ChunkPlanning, LeavesBothMessagesWithinTheirThresholdsAndUsesNoNeedlessChunk,
              (bool always)) {
  const MessageShape call = any_shape();
  const MessageShape reply = any_shape();
  const ChunkPlan plan = plan_chunks(call, reply, always);

  // Sizes come from the real encoder, not from the planner's arithmetic.
  Header header;
  const auto with_payload = [&](const MessageShape& shape) {
    return header.size() + shape.reduced_size + xdr::padded(shape.payload_size);
  };
  const auto wants_chunk = [&](const MessageShape& shape) {
    return shape.payload_size > 0 && (always || shape.payload_size >= io::zero_copy_threshold ||
                                      with_payload(shape) > shape.inline_threshold);
  };
  RC_ASSERT(plan.write_chunk == wants_chunk(reply));
  if (plan.write_chunk) header.add_write_chunk().resize(reply.payload_segments);
  RC_ASSERT(plan.reply_chunk == (header.size() + reply.reduced_size > reply.inline_threshold));
  if (plan.reply_chunk) header.add_reply_chunk().resize(1);
  RC_ASSERT(header.size() <= reply.inline_threshold);

  const bool reduces = wants_chunk(call);
  if (reduces) header.read_list.resize(call.payload_segments);
  if (plan.call == ChunkPlan::CallForm::long_call) {
    RC_ASSERT(header.size() + call.reduced_size > call.inline_threshold);
    header.read_list.resize(max_segments);
    RC_ASSERT(header.size() <= call.inline_threshold);
  } else {
    RC_ASSERT((plan.call == ChunkPlan::CallForm::reduced) == reduces);
    RC_ASSERT((reduces ? header.size() + call.reduced_size : with_payload(call)) <=
              call.inline_threshold);
  }
}

RC_GTEST_PROP(RoundUp, PadsEveryOpaqueWithZerosAndReadsItBack, (const std::string& text)) {
  Bytes bytes(text.size() + 16, std::byte{0xFF});
  xdr::Writer out(bytes);
  xdr::encode(out, std::string_view(text), 7U);
  const Extent written = out.written();
  RC_ASSERT(written.size() % 4 == 0U && written.size() - text.size() - 8 < 4U);
  RC_ASSERT(std::all_of(&written[4 + text.size()], &written[written.size() - 4],
                        [](std::byte pad) { return pad == std::byte{0}; }));
  xdr::Reader in(written);
  RC_ASSERT(std::string(xdr::decode<std::string_view>(in)) == text);
  RC_ASSERT(in.u32() == 7U);
  xdr::Reader cut_short(written.first(written.size() - 5));
  cut_short.opaque();
  RC_ASSERT(!cut_short.ok());
}

RC_GTEST_PROP(RoundUp, RebuildsAMessageFromChunksOfAnyLengthsAndSegments, ()) {
  Bytes whole;
  Bytes inline_part;
  Bytes remote;
  Header header;
  for (std::size_t chunks = *between(1, 4); chunks > 0; --chunks) {
    const Bytes fields = pattern(xdr::unit * *between(1, 30), whole.size());
    whole = whole + fields;
    inline_part = inline_part + fields;
    const auto position = static_cast<std::uint32_t>(whole.size());
    for (std::size_t segments = *between(1, 5); segments > 0; --segments) {
      const Bytes data = pattern(*between(0, 300), whole.size());
      header.read_list.push_back(
          {position, {RemoteKey{1}, static_cast<std::uint32_t>(data.size()), remote.size()}});
      whole = whole + data;
      remote = remote + data;
    }
    whole.resize(xdr::padded(whole.size()));
  }

  Assembly assembly;
  RC_ASSERT(!assembly.plan(header, inline_part.size(), whole.size() - 1));
  RC_ASSERT(assembly.plan(header, inline_part.size(), whole.size()));
  Bytes rebuilt(assembly.size, std::byte{0xFF});
  for (const auto& copy : assembly.copies)
    std::copy_n(&inline_part.at(copy.from), copy.length, &rebuilt.at(copy.to));
  for (const auto& read : assembly.reads)
    std::copy_n(&remote.at(read.from.address), read.from.length, &rebuilt.at(read.to));
  for (const auto& padding : assembly.paddings)
    std::fill_n(&rebuilt.at(padding.to), padding.length, std::byte{0});
  RC_ASSERT(static_cast<bool>(same_bytes(rebuilt, whole)));
}

RC_GTEST_PROP(MpaFraming, SurvivesAnySegmentationAndCatchesAnyFlippedBit, (bool bulk)) {
  Bytes stream;
  Bytes payloads;
  for (std::size_t frames = *between(1, 6); frames > 0; --frames) {
    const Bytes payload =
        pattern(*between(0, UINT16_MAX - fabric::iwarp::tagged_header_size), frames);
    stream = stream + frame_of({.tagged = true, .last = *rc::gen::arbitrary<bool>()}, payload);
    payloads = payloads + payload;
  }
  const auto segments = *rc::gen::container<std::vector<std::size_t>>(8, between(1, 70'000));

  FrameCollector intact;
  RC_ASSERT(intact.feed(stream, segments, bulk) == FrameCollector::Status::ok);
  RC_ASSERT(static_cast<bool>(same_bytes(intact.payloads, payloads)));

  // This lets a frame whose length has grown come to its end.
  const Bytes more = frame_of(Bytes(UINT16_MAX));
  stream[*between(0, stream.size() - 1)] ^= std::byte{1} << *between(0, 7);
  FrameCollector damaged;
  RC_ASSERT(damaged.feed(stream + more, segments, bulk) != FrameCollector::Status::ok);
  RC_ASSERT(std::ranges::mismatch(damaged.payloads, payloads).in1 == damaged.payloads.end());
}

}  // namespace
}  // namespace keyhole::test
