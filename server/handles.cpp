#include "keyhole/server/handles.hpp"

#include <fcntl.h>
#include <sodium/crypto_shorthash_siphash24.h>
#include <sodium/crypto_verify_16.h>
#include <sys/stat.h>

#include "keyhole/rpcrdma/io/random.hpp"
#include "keyhole/rpcrdma/rpc/codec.hpp"

namespace keyhole::server {
namespace {

constexpr std::uint32_t format = 1;
constexpr std::size_t body_size = 24;
constexpr std::size_t mac_size = crypto_shorthash_siphashx24_BYTES;

const unsigned char* as_chars(const std::byte* bytes) {
  return reinterpret_cast<const unsigned char*>(bytes);
}

std::uint64_t digest(const unsigned char* bytes, std::size_t size) {
  const std::array<unsigned char, crypto_shorthash_siphash24_KEYBYTES> no_secret{};
  std::array<std::byte, crypto_shorthash_siphash24_BYTES> hash{};
  crypto_shorthash_siphash24(reinterpret_cast<unsigned char*>(hash.data()), bytes, size,
                             no_secret.data());
  return io::load_big<std::uint64_t>(hash.data());
}

}  // namespace

// The kernel's own handle holds the generation. Asking for it needs no privilege; opening by it
// does.
FileId FileId::of(int descriptor, std::uint64_t inode) {
  alignas(file_handle) std::array<unsigned char, sizeof(file_handle) + MAX_HANDLE_SZ> storage{};
  auto* handle = reinterpret_cast<file_handle*>(storage.data());
  handle->handle_bytes = MAX_HANDLE_SZ;
  int mount = 0;
  if (::name_to_handle_at(descriptor, "", handle, &mount, AT_EMPTY_PATH) == 0) {
    return {inode, digest(storage.data(), sizeof(file_handle) + handle->handle_bytes)};
  }
  // Where there is none, the time of birth does nearly as well.
  struct statx status{};
  ::statx(descriptor, "", AT_EMPTY_PATH, STATX_BTIME, &status);
  const auto seconds = static_cast<std::uint64_t>(status.stx_btime.tv_sec);
  return {inode, (seconds << 32U) | status.stx_btime.tv_nsec};
}

HandleSealer::HandleSealer(std::uint32_t export_id)
    : export_id_(export_id), key_(io::random_value<decltype(key_)>()) {}

nfs3::FileHandle HandleSealer::seal(FileId id) const noexcept {
  std::array<std::byte, body_size + mac_size> bytes{};
  xdr::Writer out(bytes);
  xdr::encode(out, format, export_id_, id.inode, id.generation);
  crypto_shorthash_siphashx24(reinterpret_cast<unsigned char*>(&bytes[body_size]),
                              as_chars(bytes.data()), body_size, key_.data());
  return nfs3::FileHandle(bytes);
}

std::optional<FileId> HandleSealer::unseal(const nfs3::FileHandle& handle) const noexcept {
  const xdr::Bytes bytes = handle.bytes();
  if (bytes.size() != body_size + mac_size) return std::nullopt;
  std::array<unsigned char, mac_size> mac{};
  crypto_shorthash_siphashx24(mac.data(), as_chars(bytes.data()), body_size, key_.data());
  if (crypto_verify_16(mac.data(), as_chars(&bytes[body_size])) != 0) return std::nullopt;

  xdr::Reader in(bytes.subspan(sizeof format + sizeof export_id_));
  return FileId{in.u64(), in.u64()};
}

}  // namespace keyhole::server
