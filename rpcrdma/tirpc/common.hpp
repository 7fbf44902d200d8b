#pragma once

#include <functional>
#include <system_error>

#include "keyhole/rpcrdma/defaults.hpp"
#include "keyhole/rpcrdma/io/address.hpp"
#include "keyhole/rpcrdma/rpc/xdr.hpp"
#include "keyhole/rpcrdma/tirpc.h"

/// What the two adapters share.
namespace keyhole::tirpc {

struct CommonOptions {
  /// Returns false if the option is not one of these.
  bool try_set(const std::string& name, std::optional<std::string_view> value);
  /// The names of these options, together with `others`.
  static std::vector<std::string_view> names(std::vector<std::string_view> others);

  std::uint16_t port = defaults::rdma_port;
  std::size_t max_message = defaults::max_message;
};

/// A stream of libtirpc's over memory of ours. There is nothing to destroy.
XDR reader_of(xdr::Bytes bytes) noexcept;

/// libtirpc passes every codec around as this one type.
template <class Function>
xdrproc_t as_codec(Function* function) noexcept {
  return reinterpret_cast<xdrproc_t>(reinterpret_cast<void (*)()>(function));
}

bool free_decoded(xdrproc_t codec, void* object) noexcept;

/// An address as libtirpc hands it out. It points into `address`.
netbuf netbuf_of(const io::Address& address) noexcept;
/// "rdma" or "rdma6". It is never freed or changed.
char* netid_of(const io::Address& address) noexcept;

/// For keyhole_tirpc_error().
void note_failure(std::string message) noexcept;

}  // namespace keyhole::tirpc
