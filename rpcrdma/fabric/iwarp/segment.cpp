#include "keyhole/rpcrdma/fabric/iwarp/segment.hpp"

#include "keyhole/rpcrdma/io/endian.hpp"

namespace keyhole::fabric::iwarp {
namespace {

using io::load_big;
using io::store_big;

constexpr unsigned tagged_flag = 0x80;
constexpr unsigned last_flag = 0x40;
constexpr unsigned ddp_version_mask = 0x03;
constexpr unsigned rdmap_version_shift = 6;
constexpr unsigned opcode_mask = 0x0F;

}  // namespace

void SegmentHeader::encode(std::byte* to) const noexcept {
  to[0] = static_cast<std::byte>((tagged ? tagged_flag : 0) | (last ? last_flag : 0) | ddp_version);
  to[1] = static_cast<std::byte>((unsigned{rdmap_version} << rdmap_version_shift) |
                                 static_cast<unsigned>(opcode));
  store_big(to + 2, static_cast<std::uint32_t>(key));
  if (tagged) {
    store_big(to + 6, offset);
  } else {
    store_big(to + 6, static_cast<std::uint32_t>(queue));
    store_big(to + 10, sequence);
    store_big(to + 14, static_cast<std::uint32_t>(offset));
  }
}

SegmentHeader SegmentHeader::decode(const std::byte* from) noexcept {
  const auto ddp = std::to_integer<unsigned>(from[0]);
  const auto rdmap = std::to_integer<unsigned>(from[1]);
  SegmentHeader header{.tagged = is_tagged(from[0]),
                       .last = (ddp & last_flag) != 0,
                       .ddp_version = static_cast<std::uint8_t>(ddp & ddp_version_mask),
                       .rdmap_version = static_cast<std::uint8_t>(rdmap >> rdmap_version_shift),
                       .opcode = static_cast<Opcode>(rdmap & opcode_mask),
                       .key = RemoteKey{load_big<std::uint32_t>(from + 2)}};
  if (header.tagged) {
    header.offset = load_big<std::uint64_t>(from + 6);
  } else {
    header.queue = Queue{load_big<std::uint32_t>(from + 6)};
    header.sequence = load_big<std::uint32_t>(from + 10);
    header.offset = load_big<std::uint32_t>(from + 14);
  }
  return header;
}

bool SegmentHeader::is_tagged(std::byte first) noexcept {
  return (std::to_integer<unsigned>(first) & tagged_flag) != 0;
}

void ReadRequest::encode(std::byte* to) const noexcept {
  store_big(to, static_cast<std::uint32_t>(sink.key));
  store_big(to + 4, sink.address);
  store_big(to + 12, sink.length);
  store_big(to + 16, static_cast<std::uint32_t>(source.key));
  store_big(to + 20, source.address);
}

ReadRequest ReadRequest::decode(const std::byte* from) noexcept {
  const auto length = load_big<std::uint32_t>(from + 12);
  return {
      .sink = {RemoteKey{load_big<std::uint32_t>(from)}, length, load_big<std::uint64_t>(from + 4)},
      .source = {RemoteKey{load_big<std::uint32_t>(from + 16)}, length,
                 load_big<std::uint64_t>(from + 20)}};
}

}  // namespace keyhole::fabric::iwarp
