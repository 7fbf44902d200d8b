#include "keyhole/rpcrdma/fabric/iwarp/startup.hpp"

#include <algorithm>
#include <string_view>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/endian.hpp"

namespace keyhole::fabric::iwarp {
namespace {

using Type = StartupFrame::Type;

constexpr std::size_t flags_offset = 16;
constexpr std::size_t revision_offset = 17;
constexpr std::size_t length_offset = 18;
constexpr std::size_t fixed_size = 20;
constexpr std::size_t enhancements_size = 4;
constexpr std::size_t max_private_data = 512;

constexpr unsigned markers_flag = 0x80;
constexpr unsigned crc_flag = 0x40;
constexpr unsigned rejected_flag = 0x20;
constexpr unsigned enhanced_flag = 0x10;

// IRD and ORD each share their 16 bits with two flags.
constexpr unsigned first_flag = 0x8000;
constexpr unsigned second_flag = 0x4000;
constexpr std::uint16_t depth_mask = 0x3FFF;
constexpr std::uint16_t depth_unspecified = 0x3FFF;

std::span<const std::byte> key_of(Type type) {
  const std::string_view key = type == Type::request ? "MPA ID Req Frame" : "MPA ID Rep Frame";
  return std::as_bytes(std::span(key));
}

unsigned flag_if(bool set, unsigned flag) { return set ? flag : 0; }

void store_depth(std::byte* to, std::uint16_t depth, bool first, bool second) {
  io::store_big(to, static_cast<std::uint16_t>((depth & depth_mask) | flag_if(first, first_flag) |
                                               flag_if(second, second_flag)));
}

[[noreturn]] void refuse(const std::string& why) { throw_error(Errc::handshake_failed, why); }

}  // namespace

std::size_t missing_bytes(Type expected, std::span<const std::byte> received) {
  const std::size_t compared = std::min(received.size(), flags_offset);
  if (!std::ranges::equal(received.first(compared), key_of(expected).first(compared))) {
    refuse("the peer does not speak iWARP");
  }
  if (received.size() < fixed_size) return fixed_size - received.size();
  const std::size_t length = io::load_big<std::uint16_t>(&received[length_offset]);
  if (length > max_private_data) refuse("the peer's MPA private data is over 512 bytes long");
  return fixed_size + length - received.size();
}

std::vector<std::byte> encode(const StartupFrame& frame) {
  std::vector<std::byte> bytes(fixed_size + (frame.enhancements ? enhancements_size : 0));
  std::ranges::copy(key_of(frame.type), bytes.begin());
  bytes[flags_offset] =
      static_cast<std::byte>(flag_if(frame.markers, markers_flag) | flag_if(frame.crc, crc_flag) |
                             flag_if(frame.rejected, rejected_flag) |
                             flag_if(frame.enhancements.has_value(), enhanced_flag));
  bytes[revision_offset] = std::byte{frame.revision};
  if (const auto& more = frame.enhancements) {
    store_depth(&bytes[fixed_size], more->inbound_reads, more->peer_to_peer, more->ready_by_send);
    store_depth(&bytes[fixed_size + 2], more->outbound_reads, more->ready_by_write,
                more->ready_by_read);
  }
  std::ranges::copy(frame.private_data, std::back_inserter(bytes));
  if (bytes.size() > fixed_size + max_private_data) refuse("MPA private data is at most 512 bytes");
  io::store_big(&bytes[length_offset], static_cast<std::uint16_t>(bytes.size() - fixed_size));
  return bytes;
}

StartupFrame decode(Type type, std::span<const std::byte> bytes) {
  const auto flags = std::to_integer<unsigned>(bytes[flags_offset]);
  StartupFrame frame{.type = type,
                     .markers = (flags & markers_flag) != 0,
                     .crc = (flags & crc_flag) != 0,
                     .rejected = (flags & rejected_flag) != 0,
                     .revision = std::to_integer<std::uint8_t>(bytes[revision_offset])};
  if (frame.revision != 1 && frame.revision != 2) {
    refuse("the peer uses MPA revision " + std::to_string(frame.revision) + ", not 1 or 2");
  }
  bytes = bytes.subspan(fixed_size);
  if (frame.revision == 2 && (flags & enhanced_flag) != 0) {
    if (bytes.size() < enhancements_size) refuse("the peer's enhanced MPA frame is cut short");
    const auto inbound = io::load_big<std::uint16_t>(bytes.data());
    const auto outbound = io::load_big<std::uint16_t>(&bytes[2]);
    frame.enhancements = {.inbound_reads = static_cast<std::uint16_t>(inbound & depth_mask),
                          .outbound_reads = static_cast<std::uint16_t>(outbound & depth_mask),
                          .peer_to_peer = (inbound & first_flag) != 0,
                          .ready_by_send = (inbound & second_flag) != 0,
                          .ready_by_write = (outbound & first_flag) != 0,
                          .ready_by_read = (outbound & second_flag) != 0};
    bytes = bytes.subspan(enhancements_size);
  }
  frame.private_data.assign(bytes.begin(), bytes.end());
  return frame;
}

StartupFrame make_request(const EndpointOptions& options, std::uint8_t revision) {
  StartupFrame request{.type = Type::request, .crc = options.crc, .revision = revision};
  if (revision == 2) {
    request.enhancements = {.inbound_reads = options.inbound_reads,
                            .outbound_reads = options.outbound_reads};
  }
  return request;
}

StartupFrame make_reply(const StartupFrame& request, const EndpointOptions& options) {
  StartupFrame reply{.type = Type::reply,
                     .crc = options.crc || request.crc,
                     .rejected = request.markers,
                     .revision = request.revision};
  if (const auto& asked = request.enhancements) {
    // Picks the ready-to-receive (RTR) message. A zero-length Write or Read needs no handling of
    // its own, but a zero-length Send would consume a receive buffer.
    const bool by_read = asked->ready_by_read && !asked->ready_by_write;
    const auto inbound = std::max<std::uint16_t>(options.inbound_reads, by_read ? 1 : 0);
    reply.enhancements = {
        .inbound_reads = asked->outbound_reads == depth_unspecified ? depth_unspecified : inbound,
        .outbound_reads = asked->inbound_reads == depth_unspecified
                              ? depth_unspecified
                              : std::min(options.outbound_reads, asked->inbound_reads),
        .peer_to_peer = asked->peer_to_peer,
        .ready_by_write = asked->peer_to_peer && !by_read,
        .ready_by_read = asked->peer_to_peer && by_read};
  }
  return reply;
}

MpaParameters agree(const StartupFrame& own, const StartupFrame& peer,
                    const EndpointOptions& options) {
  const bool initiator = own.type == Type::request;
  if (peer.markers) refuse("the peer needs MPA markers, which are not supported");

  // Where nothing was negotiated, one Read at a time is all that can be assumed of the peer.
  MpaParameters parameters{.initiator = initiator,
                           .crc = own.crc || peer.crc,
                           .inbound_reads = std::max<std::uint16_t>(options.inbound_reads, 1),
                           .outbound_reads = std::min<std::uint16_t>(options.outbound_reads, 1)};
  if (const auto& theirs = peer.enhancements) {
    if (theirs->inbound_reads != depth_unspecified) {
      parameters.outbound_reads = std::min(options.outbound_reads, theirs->inbound_reads);
    }
    if (initiator && theirs->outbound_reads != depth_unspecified &&
        theirs->outbound_reads > parameters.inbound_reads) {
      refuse("the peer wants more RDMA Reads in flight than were offered");
    }
    if (initiator && theirs->peer_to_peer) refuse("the peer answered in peer-to-peer mode unasked");
  }
  return parameters;
}

}  // namespace keyhole::fabric::iwarp
