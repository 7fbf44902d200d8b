#include "keyhole/rpcrdma/io/os/socket.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <cerrno>

#include "keyhole/registration/error.hpp"

namespace keyhole::io {
namespace {

bool set_option(int descriptor, int level, int name, int value) noexcept {
  return ::setsockopt(descriptor, level, name, &value, sizeof value) == 0;
}

std::optional<int> get_option(int descriptor, int level, int name) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  if (::getsockopt(descriptor, level, name, &value, &size) != 0) return std::nullopt;
  return value;
}

FileDescriptor open_socket(int family, std::optional<std::uint8_t> tos) {
  FileDescriptor socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) throw_errno("cannot open a socket");
  set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  // An IPv6 socket needs both IP_TOS and IPV6_TCLASS, since it may carry IPv4.
  if (tos && (!set_option(socket.get(), IPPROTO_IP, IP_TOS, *tos) ||
              (family == AF_INET6 && !set_option(socket.get(), IPPROTO_IPV6, IPV6_TCLASS, *tos)))) {
    throw_errno("cannot set tos=" + std::to_string(*tos));
  }
  return socket;
}

// Loopback has no congestion to control, and the pacing of a default such as BBR only delays it.
void stop_pacing_if_local(int socket, const Address& peer) noexcept {
  constexpr std::string_view plain = "reno";  // which every user may choose
  if (peer.is_loopback())
    ::setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, plain.data(), plain.size());
}

bool begin_connect(int socket, const Address& peer) noexcept {
  stop_pacing_if_local(socket, peer);
  return ::connect(socket, peer.data(), peer.size()) == 0 || errno == EINPROGRESS;
}

std::size_t transferred(ssize_t result, std::error_code& error) {
  if (result > 0) return static_cast<std::size_t>(result);
  if (result == 0) {
    error = closed_by_peer();
  } else if (errno != EAGAIN && errno != EINTR) {
    error = make_error(Errc::connection_lost,
                       "the connection was lost: " + errno_error(errno).message());
  }
  return 0;
}

}  // namespace

FileDescriptor Socket::start_connecting(const Address& peer, std::optional<std::uint8_t> tos,
                                        const std::optional<Address>& source) {
  FileDescriptor socket = open_socket(peer.family(), tos);
  const bool names_port = source && source->port() != 0;
  // So that a port in TIME_WAIT will do. connect() still refuses one that is in use for this peer.
  if (source) set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (source && ::bind(socket.get(), source->data(), source->size()) != 0) {
    if (names_port && errno != EADDRNOTAVAIL) return {};
    throw_errno("cannot connect from " + source->host());
  }
  if (begin_connect(socket.get(), peer)) return socket;
  if (!names_port || errno != EADDRNOTAVAIL) throw_if(connect_error(peer, errno_error(errno)));
  return {};
}

Socket::Socket(EventLoop& loop, FileDescriptor descriptor, std::function<void()> on_ready)
    : descriptor_(std::move(descriptor)),
      watch_(loop.watch(descriptor_.get(), std::move(on_ready))) {}

bool Socket::finish_connecting(const Address& peer, std::error_code& error) {
  pollfd state{.fd = descriptor_.get(), .events = POLLOUT};
  if (::poll(&state, 1, 0) <= 0) return false;
  const int failure = get_option(descriptor_.get(), SOL_SOCKET, SO_ERROR).value_or(EIO);
  if (failure != 0) error = connect_error(peer, errno_error(failure));
  return failure == 0;
}

// A client gives up only after a silence, so a socket that is read often need not be asked.
bool Socket::is_abandoned() noexcept {
  constexpr Duration shortest_silence = std::chrono::milliseconds(250);
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const Duration now = std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  pollfd state{.fd = descriptor_.get()};
  return now - std::exchange(last_receive_, now) > shortest_silence && ::poll(&state, 1, 0) > 0;
}

std::size_t Socket::receive(std::span<iovec> pieces, std::error_code& error) {
  if (ignores_abandoned_data_ && is_abandoned()) {
    errno = ECONNRESET;
    return transferred(-1, error);
  }
  if (pieces.size() == 1) {
    return transferred(::recv(descriptor_.get(), pieces[0].iov_base, pieces[0].iov_len, 0), error);
  }
  msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
  return transferred(::recvmsg(descriptor_.get(), &message, 0), error);
}

std::size_t Socket::send(std::span<iovec> pieces, std::error_code& error) {
  const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
  return transferred(::sendmsg(descriptor_.get(), &message, MSG_NOSIGNAL), error);
}

bool Socket::delivered() const noexcept {
  pollfd state{.fd = descriptor_.get()};
  int unacknowledged = 0;
  // After a reset there is nothing left to wait for.
  return ::poll(&state, 1, 0) > 0 || ::ioctl(descriptor_.get(), SIOCOUTQ, &unacknowledged) != 0 ||
         unacknowledged == 0;
}

void Socket::reset_on_close() noexcept {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(descriptor_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

std::optional<std::uint8_t> Socket::tos() const {
  const bool ipv6 = local_address(descriptor_.get()).family() == AF_INET6;
  return ipv6 ? get_option(descriptor_.get(), IPPROTO_IPV6, IPV6_TCLASS)
              : get_option(descriptor_.get(), IPPROTO_IP, IP_TOS);
}

// Not TCP_MAXSEG, which on a young connection is held down by the peer's small window.
std::size_t Socket::segment_size() const {
  constexpr int tcp_header = 32;  // with timestamps
  constexpr int smallest_mtu = 576;
  const bool ipv6 = local_address(descriptor_.get()).family() == AF_INET6;
  const std::optional<int> mtu = ipv6 ? get_option(descriptor_.get(), IPPROTO_IPV6, IPV6_MTU)
                                      : get_option(descriptor_.get(), IPPROTO_IP, IP_MTU);
  const int ip_header = ipv6 ? 40 : 20;
  return static_cast<std::size_t>(std::max(mtu.value_or(0), smallest_mtu) - ip_header - tcp_header);
}

FileDescriptor listening_socket(const Address& address, std::optional<std::uint8_t> tos) {
  FileDescriptor descriptor = open_socket(address.family(), tos);
  const int socket = descriptor.get();
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  stop_pacing_if_local(socket, address);
  if (address.family() == AF_INET6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(socket, address.data(), address.size()) != 0 || ::listen(socket, SOMAXCONN) != 0) {
    throw_if(listen_error(address, errno_error(errno)));
  }
  return descriptor;
}

Acceptor::Acceptor(EventLoop& loop, const Address& address, std::optional<std::uint8_t> tos,
                   OnAccept on_accept)
    : descriptor_(listening_socket(address, tos)),
      on_accept_(std::move(on_accept)),
      retry_(loop, [this] { accept_waiting(); }) {
  const int socket = descriptor_.get();
  address_ = local_address(socket);
  watch_ = loop.watch(socket, [this] { accept_waiting(); });
  watch_->await_readable();
}

void Acceptor::accept_waiting() {
  constexpr int most_at_once = 64;
  for (int count = 0; count < most_at_once; ++count) {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
    auto* peer = reinterpret_cast<sockaddr*>(&storage);
    FileDescriptor socket(::accept4(descriptor_.get(), peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket) {
      on_accept_(std::move(socket), Address(*peer));
    } else if (errno == EAGAIN) {
      break;
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      // The socket stays readable, so waiting for it would spin.
      retry_.expire_after(std::chrono::milliseconds(100));
      return;
    }
  }
  watch_->await_readable();
}

Address local_address(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  return ::getsockname(socket, address, &size) == 0 ? Address(*address) : Address();
}

std::error_code closed_by_peer() {
  static const std::error_code error =
      make_error(Errc::connection_lost, "the peer closed the connection");
  return error;
}

std::error_code connect_error(const Address& peer, std::error_code cause) {
  const char* remedy = cause == std::errc::connection_refused
                           ? "check that the server is running and listens on that port"
                           : "check the address, the route to it and any firewall";
  return explain(cause,
                 "cannot connect to " + peer.to_string() + ": " + cause.message() + "; " + remedy);
}

std::error_code listen_error(const Address& address, std::error_code cause) {
  const char* remedy = "choose an address of this machine";
  if (cause == std::errc::address_in_use)
    remedy = "stop what listens there, or choose another port";
  if (cause == std::errc::permission_denied) remedy = "choose a port above 1023";
  return explain(
      cause, "cannot listen on " + address.to_string() + ": " + cause.message() + "; " + remedy);
}

}  // namespace keyhole::io
