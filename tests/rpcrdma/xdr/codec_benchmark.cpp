// READ's arguments and the header of its results, in our codec and in rpcgen's over libtirpc. Both
// take the same bytes, and rpcgen's gets its best case: it decodes into memory that it already has.

#include <nfs3.h>

#include <benchmark/benchmark.h>

#include "keyhole/rpcrdma/nfs3/wire/procedures.hpp"

namespace keyhole::nfs3 {
namespace {

struct ReadReply {
  Status status = Status::ok;
  Read::Success success;
  std::uint32_t payload_size = 0;  ///< 0, or rpcgen's routine would go on to copy the data
};

struct ReadArguments {
  using Ours = Read::Arguments;
  static constexpr auto routine = xdr_wire_range_call;

  static Ours sample() { return {FileHandle(std::array<std::byte, 32>{}), 5 * MiB, MiB}; }

  std::array<char, FileHandle::max_size> handle{};
  wire_range_call theirs{.handle = {.wire_handle_val = handle.data()}};
};

struct ReadResults {
  using Ours = ReadReply;
  static constexpr auto routine = xdr_wire_read_reply;

  static Ours sample() {
    return {.success = {Attributes{.mode = 0644, .links = 1, .size = 64 * MiB}, MiB, false}};
  }

  wire_read_reply theirs{};
};

template <class Message>
std::vector<std::byte> encoded() {
  std::vector<std::byte> bytes;
  xdr::encode_into(bytes, Message::sample());
  return bytes;
}

template <class Message>
bool run_rpcgen(xdr_op operation, Extent bytes, Message& message) {
  XDR stream;
  xdrmem_create(&stream, reinterpret_cast<char*>(bytes.data()), static_cast<u_int>(bytes.size()),
                operation);
  return Message::routine(&stream, &message.theirs) != 0;
}

/// Hides the value and the buffer from the compiler, which could otherwise fold our inlined code.
void measure(benchmark::State& state, Extent bytes, auto& value, auto step) {
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(bytes);
    benchmark::DoNotOptimize(&value);
    if (!step(bytes)) {
      state.SkipWithError("the codec failed");
      break;
    }
    benchmark::ClobberMemory();
  }
  state.counters["bytes"] = static_cast<double>(bytes.size());
}

template <class Message>
void encode_keyhole(benchmark::State& state) {
  auto bytes = encoded<Message>();
  auto value = Message::sample();
  measure(state, bytes, value, [&](Extent buffer) {
    xdr::Writer out(buffer);
    xdr::encode(out, value);
    return out.ok();
  });
}

template <class Message>
void decode_keyhole(benchmark::State& state) {
  auto bytes = encoded<Message>();
  typename Message::Ours value;
  measure(state, bytes, value, [&](Extent buffer) {
    xdr::Reader in(buffer);
    xdr::decode(in, value);
    return in.ok();
  });
}

template <class Message>
void measure_rpcgen(benchmark::State& state, xdr_op operation) {
  auto bytes = encoded<Message>();
  Message message;
  if (!run_rpcgen(XDR_DECODE, bytes, message)) return state.SkipWithError("the codecs disagree");
  measure(state, bytes, message,
          [&](Extent buffer) { return run_rpcgen(operation, buffer, message); });
}

template <class Message>
void encode_rpcgen(benchmark::State& state) {
  measure_rpcgen<Message>(state, XDR_ENCODE);
}

template <class Message>
void decode_rpcgen(benchmark::State& state) {
  measure_rpcgen<Message>(state, XDR_DECODE);
}

BENCHMARK(encode_keyhole<ReadArguments>);
BENCHMARK(encode_rpcgen<ReadArguments>);
BENCHMARK(decode_keyhole<ReadArguments>);
BENCHMARK(decode_rpcgen<ReadArguments>);
BENCHMARK(encode_keyhole<ReadResults>);
BENCHMARK(encode_rpcgen<ReadResults>);
BENCHMARK(decode_keyhole<ReadResults>);
BENCHMARK(decode_rpcgen<ReadResults>);

}  // namespace
}  // namespace keyhole::nfs3
