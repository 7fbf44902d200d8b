#include "keyhole/rpcrdma/fabric/iwarp/mpa.hpp"

#include <isa-l/crc.h>

#include <algorithm>

#include <boost/endian/conversion.hpp>

#include "keyhole/registration/memory.hpp"

namespace keyhole::fabric::iwarp {

std::size_t max_ulpdu(std::size_t segment_size) noexcept {
  constexpr std::size_t least = 128;
  constexpr std::size_t most = 64768;
  const std::size_t overhead = length_field_size + crc_field_size + (segment_size % 4);
  return std::clamp(segment_size, least + overhead, most + overhead) - overhead;
}

void FrameCrc::add(std::span<const std::byte> bytes) noexcept {
  if (!enabled_ || bytes.empty()) return;
  state_ = crc32_iscsi(reinterpret_cast<unsigned char*>(as_source(bytes).data()),
                       static_cast<int>(bytes.size()), state_);
}

// Unlike every other field, the CRC goes low byte first.

void FrameCrc::store(std::byte* field) const noexcept {
  boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(field), ~state_);
}

bool FrameCrc::matches(const std::byte* field) const noexcept {
  return !enabled_ ||
         boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(field)) == ~state_;
}

}  // namespace keyhole::fabric::iwarp
