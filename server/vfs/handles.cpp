#include "keyhole/server/vfs/handles.hpp"

#include <algorithm>

#include "keyhole/rpcrdma/rpc/codec.hpp"

namespace keyhole::server {
namespace {

constexpr std::byte handle_format{1};

// A handle's first four bytes: its format, the type and the size of the kernel's handle, and zero.
using HandleHeader = std::array<std::byte, 4>;

}  // namespace

SealedHandle HandleSealer::seal(const Contents& contents) const noexcept {
  const auto& [id, kernel] = contents.file;
  SealedHandle handle;
  xdr::Writer out(handle.room);
  xdr::encode(out, HandleHeader{handle_format, std::byte{kernel.type}, std::byte{kernel.size}},
              contents.export_id, id);
  out.fixed_opaque(std::span(kernel.bytes).first(kernel.size));
  xdr::encode(out, authenticate(out.written(), key_));
  handle.size = out.written().size();
  return handle;
}

std::optional<HandleSealer::Contents> HandleSealer::unseal(
    std::span<const std::byte> handle) const noexcept {
  if (handle.size() <= sizeof(Mac)) return std::nullopt;
  const xdr::Bytes body = handle.first(handle.size() - sizeof(Mac));
  Mac mac{};
  copy_bytes(handle.last(sizeof mac), mac.data());
  if (!same_mac(mac, authenticate(body, key_)) || body.front() != handle_format)
    return std::nullopt;

  xdr::Reader in(body);
  HandleHeader lead{};
  Contents contents;
  xdr::decode(in, lead, contents.export_id, contents.file.id);
  KernelHandle& kernel = contents.file.kernel;
  kernel = {std::to_integer<std::uint8_t>(lead[1]), std::to_integer<std::uint8_t>(lead[2])};
  if (kernel.size > KernelHandle::max_size) return std::nullopt;
  copy_bytes(in.fixed_opaque(kernel.size), kernel.bytes.data());
  return in.ok() ? std::optional(contents) : std::nullopt;
}

}  // namespace keyhole::server
