#include "keyhole/server/vfs/util/hashing.hpp"

#include <sodium.h>

#include "keyhole/rpcrdma/io/endian.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::server {
namespace {

const unsigned char* as_chars(const std::byte* bytes) noexcept {
  return reinterpret_cast<const unsigned char*>(bytes);
}

}  // namespace

HashKey random_key() { return io::random_value<HashKey>(); }

std::uint64_t hash(std::span<const std::byte> bytes, const HashKey& key) noexcept {
  std::array<std::byte, crypto_shorthash_siphash24_BYTES> result{};
  crypto_shorthash_siphash24(reinterpret_cast<unsigned char*>(result.data()),
                             as_chars(bytes.data()), bytes.size(), key.data());
  return io::load_big<std::uint64_t>(result.data());
}

Mac authenticate(std::span<const std::byte> bytes, const HashKey& key) noexcept {
  Mac mac{};
  crypto_shorthash_siphashx24(reinterpret_cast<unsigned char*>(mac.data()), as_chars(bytes.data()),
                              bytes.size(), key.data());
  return mac;
}

bool same_mac(const Mac& one, const Mac& other) noexcept {
  return crypto_verify_16(as_chars(one.data()), as_chars(other.data())) == 0;
}

}  // namespace keyhole::server
