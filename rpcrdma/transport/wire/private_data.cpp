#include "keyhole/rpcrdma/transport/wire/private_data.hpp"

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/endian.hpp"

namespace keyhole::transport {
namespace {

constexpr std::uint32_t magic = 0xF6AB0E18;
constexpr std::byte format_version{1};
constexpr std::byte remote_invalidation_flag{1};
constexpr std::size_t encoded_size = 8;

std::byte encode_size(std::uint32_t size) { return static_cast<std::byte>((size / KiB) - 1); }

std::uint32_t decode_size(std::byte code) {
  return (std::to_integer<std::uint32_t>(code) + 1) * min_inline_size;
}

}  // namespace

std::array<std::byte, 8> PrivateData::encode() const noexcept {
  std::array<std::byte, encoded_size> bytes{};
  io::store_big(bytes.data(), magic);
  bytes[4] = format_version;
  bytes[5] = remote_invalidation ? remote_invalidation_flag : std::byte{0};
  bytes[6] = encode_size(send_size);
  bytes[7] = encode_size(receive_size);
  return bytes;
}

PrivateData PrivateData::decode(std::span<const std::byte> bytes) noexcept {
  // Lower layers may have put data of their own in front.
  for (; bytes.size() >= encoded_size; bytes = bytes.subspan(1)) {
    if (io::load_big<std::uint32_t>(bytes.data()) == magic && bytes[4] == format_version) {
      return {.remote_invalidation = (bytes[5] & remote_invalidation_flag) != std::byte{0},
              .send_size = decode_size(bytes[6]),
              .receive_size = decode_size(bytes[7])};
    }
  }
  return {};
}

void check_inline_size(std::size_t size) {
  if (size < min_inline_size || size > max_inline_size || size % KiB != 0) {
    throw_error(Errc::invalid_option, "inline=" + std::to_string(size) +
                                          " is not possible; use a multiple of 1K, up to 256K");
  }
}

}  // namespace keyhole::transport
