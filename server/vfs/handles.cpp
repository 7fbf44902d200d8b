#include "keyhole/server/vfs/handles.hpp"

#include <algorithm>

#include "keyhole/rpcrdma/rpc/codec.hpp"

namespace keyhole::server {
namespace {

constexpr std::byte format{1};

// The format, the type and the size of the kernel's handle, and a zero.
using Lead = std::array<std::byte, 4>;

}  // namespace

nfs3::FileHandle HandleSealer::seal(const Contents& contents) const noexcept {
  const auto& [id, kernel] = contents.file;
  std::array<std::byte, nfs3::FileHandle::max_size> bytes{};
  xdr::Writer out(bytes);
  xdr::encode(out, Lead{format, std::byte{kernel.type}, std::byte{kernel.size}}, contents.export_id,
              id);
  out.fixed_opaque(std::span(kernel.bytes).first(kernel.size));
  xdr::encode(out, authenticate(out.written(), key_));
  return nfs3::FileHandle(out.written());
}

std::optional<HandleSealer::Contents> HandleSealer::unseal(
    const nfs3::FileHandle& handle) const noexcept {
  const xdr::Bytes bytes = handle.bytes();
  if (bytes.size() <= sizeof(Mac)) return std::nullopt;
  const xdr::Bytes body = bytes.first(bytes.size() - sizeof(Mac));
  Mac mac{};
  copy_bytes(bytes.last(sizeof mac), mac.data());
  if (!same_mac(mac, authenticate(body, key_)) || body.front() != format) return std::nullopt;

  xdr::Reader in(body);
  Lead lead{};
  Contents contents;
  xdr::decode(in, lead, contents.export_id, contents.file.id);
  KernelHandle& kernel = contents.file.kernel;
  kernel = {std::to_integer<std::uint8_t>(lead[1]), std::to_integer<std::uint8_t>(lead[2])};
  if (kernel.size > KernelHandle::max_size) return std::nullopt;
  copy_bytes(in.fixed_opaque(kernel.size), kernel.bytes.data());
  return in.ok() ? std::optional(contents) : std::nullopt;
}

}  // namespace keyhole::server
