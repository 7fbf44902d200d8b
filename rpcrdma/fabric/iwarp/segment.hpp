#pragma once

#include <cstdint>
#include <span>

#include "keyhole/registration/keys.hpp"

/// The headers of DDP (RFC 5041) and RDMAP (RFC 5040), which share their first bytes.
namespace keyhole::fabric::iwarp {

enum class Opcode : std::uint8_t {
  write = 0,
  read_request = 1,
  read_response = 2,
  send = 3,
  send_invalidate = 4,
  send_solicited = 5,
  send_solicited_invalidate = 6,
  terminate = 7,
};

enum class Queue : std::uint32_t { send = 0, read_request = 1, terminate = 2 };

inline constexpr std::size_t tagged_header_size = 14;
inline constexpr std::size_t untagged_header_size = 18;

struct SegmentHeader {
  bool tagged = false;
  bool last = true;
  std::uint8_t ddp_version = 1;
  std::uint8_t rdmap_version = 1;
  Opcode opcode = Opcode::send;
  RemoteKey key{};           ///< STag: of the sink if tagged, else the one to invalidate
  std::uint64_t offset = 0;  ///< tagged: the address; untagged: the offset within the message
  Queue queue = Queue::send;
  std::uint32_t sequence = 0;

  std::size_t size() const noexcept { return tagged ? tagged_header_size : untagged_header_size; }

  void encode(std::byte* to) const noexcept;
  /// `from` must hold as many bytes as is_tagged() implies.
  static SegmentHeader decode(const std::byte* from) noexcept;
  static bool is_tagged(std::byte first) noexcept;
};

struct ReadRequest {
  static constexpr std::size_t size = 28;

  RemoteSlice sink;
  RemoteSlice source;  ///< as long as the sink

  void encode(std::byte* to) const noexcept;
  static ReadRequest decode(const std::byte* from) noexcept;
};

}  // namespace keyhole::fabric::iwarp
