#include "keyhole/rpcrdma/fabric/iwarp/terminate.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/segment.hpp"
#include "keyhole/rpcrdma/io/endian.hpp"

namespace keyhole::fabric::iwarp {
namespace {

using soft::AccessError;

constexpr std::size_t control_size = 4;
constexpr std::byte has_length_and_header{0xC0};
constexpr std::byte has_read_request{0x20};

struct Meaning {
  Errc kind;
  const char* text;
};

std::optional<Meaning> meaning_of(Violation violation) {
  constexpr Errc access = Errc::access_violation;
  constexpr Errc protocol = Errc::protocol_violation;
  switch (violation) {
    using enum Violation;
    case read_invalid_key: return Meaning{access, "an RDMA Read with an invalid key"};
    case read_out_of_bounds: return Meaning{access, "an RDMA Read out of bounds"};
    case no_right: return Meaning{access, "an access that its key does not allow"};
    case read_wrong_connection:
      return Meaning{access, "an RDMA Read with another connection's key"};
    case cannot_invalidate: return Meaning{access, "an invalidation that its key does not allow"};
    case write_invalid_key: return Meaning{access, "an RDMA Write with an invalid key"};
    case write_out_of_bounds: return Meaning{access, "an RDMA Write out of bounds"};
    case write_wrong_connection:
      return Meaning{access, "an RDMA Write with another connection's key"};
    case rdmap_version: return Meaning{protocol, "an unknown RDMAP version"};
    case tagged_version:
    case untagged_version: return Meaning{protocol, "an unknown DDP version"};
    case unexpected_opcode: return Meaning{protocol, "an unexpected opcode"};
    case malformed: return Meaning{protocol, "a malformed segment"};
    case wrong_queue: return Meaning{protocol, "a message on the wrong queue"};
    case no_buffer: return Meaning{protocol, "a message for which no buffer was posted"};
    case wrong_sequence: return Meaning{protocol, "a message out of sequence"};
    case wrong_offset: return Meaning{protocol, "a segment at the wrong offset"};
    case too_long: return Meaning{protocol, "a message too long for its buffer"};
    // The network's fault, not the peer's.
    case bad_crc: return Meaning{Errc::connection_lost, "a frame with a bad CRC"};
    case none: break;
  }
  return std::nullopt;
}

}  // namespace

Violation write_violation(AccessError refusal) noexcept {
  switch (refusal) {
    case AccessError::none: return Violation::none;
    case AccessError::invalid_key: return Violation::write_invalid_key;
    case AccessError::wrong_connection: return Violation::write_wrong_connection;
    case AccessError::no_right: return Violation::no_right;
    case AccessError::out_of_bounds: return Violation::write_out_of_bounds;
  }
  return Violation::malformed;
}

Violation read_violation(AccessError refusal) noexcept {
  switch (refusal) {
    case AccessError::none: return Violation::none;
    case AccessError::invalid_key: return Violation::read_invalid_key;
    case AccessError::wrong_connection: return Violation::read_wrong_connection;
    case AccessError::no_right: return Violation::no_right;
    case AccessError::out_of_bounds: return Violation::read_out_of_bounds;
  }
  return Violation::malformed;
}

std::vector<std::byte> encode_terminate(Violation violation, std::span<const std::byte> segment) {
  std::vector<std::byte> body(control_size);
  io::store_big(body.data(), static_cast<std::uint16_t>(violation));
  if (segment.empty()) return body;

  const bool tagged = SegmentHeader::is_tagged(segment.front());
  std::size_t attached = tagged ? tagged_header_size : untagged_header_size;
  if (segment.size() < attached) return body;
  body[2] = has_length_and_header;
  if (!tagged && SegmentHeader::decode(segment.data()).opcode == Opcode::read_request &&
      segment.size() >= attached + ReadRequest::size) {
    body[2] |= has_read_request;
    attached += ReadRequest::size;
  }
  body.resize(control_size + 2 + attached);
  io::store_big(&body[control_size], static_cast<std::uint16_t>(segment.size()));
  std::ranges::copy(segment.first(attached), &body[control_size + 2]);
  return body;
}

std::error_code violation_error(Violation violation) {
  const Meaning meaning = meaning_of(violation).value();
  return make_error(meaning.kind, fmt::format("the peer sent {}", meaning.text));
}

std::error_code terminated_error(std::span<const std::byte> body) {
  const unsigned code = body.size() >= control_size ? io::load_big<std::uint16_t>(body.data()) : 0U;
  // On little-endian hosts siw swaps the halves of the first byte.
  const unsigned swapped = ((code & 0xF000U) >> 4U) | ((code & 0x0F00U) << 4U) | (code & 0xFFU);
  for (const unsigned candidate : {code, swapped}) {
    const std::optional<Meaning> meaning = meaning_of(static_cast<Violation>(candidate));
    if (!meaning) continue;
    return make_error(meaning->kind,
                      fmt::format("the peer ended the connection over {} (iWARP Terminate {:04x})",
                                  meaning->text, code));
  }
  // The code is left out: error messages are interned, and a peer could make 65,536 different ones.
  return make_error(Errc::connection_lost, "the peer ended the connection with an iWARP Terminate");
}

}  // namespace keyhole::fabric::iwarp
