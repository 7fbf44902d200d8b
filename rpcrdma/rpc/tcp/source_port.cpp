#include "keyhole/rpcrdma/rpc/tcp/source_port.hpp"

#include <cerrno>

#include "keyhole/rpcrdma/io/os/random.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"

namespace keyhole::rpc {
namespace {

// From the range that Linux's client uses, which spares the ports of well-known services.
io::FileDescriptor from_reserved_port(const io::Address& server, std::optional<std::uint8_t> tos,
                                      const io::Address& source) {
  constexpr unsigned first = 665;
  constexpr unsigned count = IPPORT_RESERVED - first;
  const unsigned start = io::random_value<std::uint16_t>();
  for (unsigned tried = 0; tried < count; ++tried) {
    const auto port = static_cast<std::uint16_t>(first + ((start + tried) % count));
    io::FileDescriptor socket = io::Socket::start_connecting(server, tos, source.with_port(port));
    if (socket || errno == EACCES) return socket;
  }
  return {};
}

}  // namespace

io::FileDescriptor SourcePort::start_connecting(const io::Address& server,
                                                std::optional<std::uint8_t> tos) {
  const io::Address source =
      address_ ? *address_
               : io::Address::parse(server.family() == AF_INET6 ? "::" : "0.0.0.0").value();
  io::FileDescriptor socket;
  if (number_ != 0) socket = io::Socket::start_connecting(server, tos, source.with_port(number_));
  if (!socket && reserved_) socket = from_reserved_port(server, tos, source);
  if (!socket) socket = io::Socket::start_connecting(server, tos, source.with_port(0));
  number_ = io::local_address(socket.get()).port();
  return socket;
}

}  // namespace keyhole::rpc
