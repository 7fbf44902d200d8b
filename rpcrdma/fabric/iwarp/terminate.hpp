#pragma once

#include <cstdint>
#include <span>
#include <system_error>
#include <vector>

#include "keyhole/rpcrdma/fabric/soft/key_table.hpp"

/// The Terminate message (RFC 5040 section 4.8), with which either side says why it hangs up.
namespace keyhole::fabric::iwarp {

/// The first two bytes of a Terminate: the layer and the error type, then the error code.
enum class Violation : std::uint16_t {
  none = 0,

  read_invalid_key = 0x0100,
  read_out_of_bounds = 0x0101,
  no_right = 0x0102,
  read_wrong_connection = 0x0103,
  cannot_invalidate = 0x0109,
  rdmap_version = 0x0205,
  unexpected_opcode = 0x0206,
  malformed = 0x0207,

  write_invalid_key = 0x1100,
  write_out_of_bounds = 0x1101,
  write_wrong_connection = 0x1102,
  tagged_version = 0x1104,
  wrong_queue = 0x1201,
  no_buffer = 0x1202,
  wrong_sequence = 0x1203,
  wrong_offset = 0x1204,
  too_long = 0x1205,
  untagged_version = 0x1206,

  bad_crc = 0x2002,
};

Violation write_violation(soft::AccessError refusal) noexcept;
Violation read_violation(soft::AccessError refusal) noexcept;

/// The body of a Terminate. `segment` is the offending one, if there is any.
std::vector<std::byte> encode_terminate(Violation violation, std::span<const std::byte> segment);

/// For a violation by the peer that this side found.
std::error_code violation_error(Violation violation);
/// For a Terminate from the peer.
std::error_code terminated_error(std::span<const std::byte> body);

}  // namespace keyhole::fabric::iwarp
