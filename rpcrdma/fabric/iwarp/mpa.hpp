#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

/// MPA framing (RFC 5044 section 4), without markers. A frame is a 16-bit length, that many bytes,
/// padding to a multiple of four, and a CRC field that is present even when CRCs are off.
namespace keyhole::fabric::iwarp {

inline constexpr std::size_t length_field_size = 2;
inline constexpr std::size_t crc_field_size = 4;

constexpr std::size_t padding_size(std::size_t ulpdu) noexcept {
  return (0 - (length_field_size + ulpdu)) % 4;
}

constexpr std::size_t trailer_size(std::size_t ulpdu) noexcept {
  return padding_size(ulpdu) + crc_field_size;
}

constexpr std::size_t frame_size(std::size_t ulpdu) noexcept {
  return length_field_size + ulpdu + trailer_size(ulpdu);
}

/// The most that the length field can express. RFC 5044 stops senders at 64768, but siw goes on.
inline constexpr std::size_t largest_frame = frame_size(UINT16_MAX);

/// The longest ULPDU whose frame fits a TCP segment of `segment_size`: MULPDU.
std::size_t max_ulpdu(std::size_t segment_size) noexcept;

/// The running CRC32c of one frame.
class FrameCrc {
 public:
  explicit FrameCrc(bool enabled) noexcept : enabled_(enabled) {}

  void add(std::span<const std::byte> bytes) noexcept;

  void store(std::byte* field) const noexcept;
  bool matches(const std::byte* field) const noexcept;

 private:
  bool enabled_;
  std::uint32_t state_ = UINT32_MAX;
};

}  // namespace keyhole::fabric::iwarp
