#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"

/// The MPA start-up exchange: revision 1 (RFC 5044 section 7.1) and revision 2 (RFC 6581).
/// Functions here throw std::system_error with Errc::handshake_failed for what they cannot accept.
namespace keyhole::fabric::iwarp {

struct StartupFrame {
  enum class Type : std::uint8_t { request, reply };

  /// What revision 2 adds.
  struct Enhancements {
    std::uint16_t inbound_reads = 0;
    std::uint16_t outbound_reads = 0;
    bool peer_to_peer = false;
    bool ready_by_send = false;
    bool ready_by_write = false;
    bool ready_by_read = false;
  };

  Type type = Type::request;
  bool markers = false;
  bool crc = false;
  bool rejected = false;
  std::uint8_t revision = 1;
  std::optional<Enhancements> enhancements;
  std::vector<std::byte> private_data;
};

/// What the two sides have agreed on.
struct MpaParameters {
  bool initiator = false;
  bool crc = true;
  std::uint16_t inbound_reads = 0;
  std::uint16_t outbound_reads = 0;
};

/// How many more bytes the frame that starts with `received` needs; 0 when it is whole.
std::size_t missing_bytes(StartupFrame::Type expected, std::span<const std::byte> received);

std::vector<std::byte> encode(const StartupFrame& frame);
/// `bytes` must be a whole frame, by missing_bytes().
StartupFrame decode(StartupFrame::Type type, std::span<const std::byte> bytes);

StartupFrame make_request(const EndpointOptions& options, std::uint8_t revision);
/// Has `rejected` set if the request asks for what is not supported.
StartupFrame make_reply(const StartupFrame& request, const EndpointOptions& options);

MpaParameters agree(const StartupFrame& own, const StartupFrame& peer,
                    const EndpointOptions& options);

}  // namespace keyhole::fabric::iwarp
