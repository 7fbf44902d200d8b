#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <system_error>

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::io {

/// A TCP socket that never blocks. Transfers are plain system calls; the loop is used only to wait.
class Socket : NonMovable {
 public:
  /// Starts to connect, from `source` if that is given. Throws std::system_error if that fails at
  /// once. But if `source` names a port that is in use for `peer`, or is not this process's to
  /// take, the socket is empty, and errno says which.
  static FileDescriptor start_connecting(const Address& peer, std::optional<std::uint8_t> tos,
                                         const std::optional<Address>& source = {});

  Socket(EventLoop& loop, FileDescriptor descriptor, std::function<void()> on_ready);

  /// Whether the connection has been made. Sets `error` if it has failed.
  bool finish_connecting(const Address& peer, std::error_code& error);

  /// These return the bytes moved: 0 if they would block, or if they set `error`. The end of the
  /// stream is an error.
  std::size_t receive(std::span<iovec> pieces, std::error_code& error);
  std::size_t send(std::span<iovec> pieces, std::error_code& error);

  void await_readable() { watch_->await_readable(); }
  void await_writable() { watch_->await_writable(); }

  /// Whether the peer has acknowledged all that was sent, so that closing can lose none of it.
  bool delivered() const noexcept;

  /// Makes close() send a TCP reset, so that no TIME_WAIT state keeps the port from reuse.
  void reset_on_close() noexcept;

  /// For a server. What has waited in the socket since before a reset is not received: its client
  /// may have sent those calls elsewhere, and newer ones after them.
  void ignore_abandoned_data() noexcept { ignores_abandoned_data_ = true; }

  std::optional<std::uint8_t> tos() const;
  /// The payload of one TCP segment on this path.
  std::size_t segment_size() const;

 private:
  bool is_abandoned() noexcept;

  FileDescriptor descriptor_;
  std::unique_ptr<Watch> watch_;
  bool ignores_abandoned_data_ = false;
  Duration last_receive_{};
};

/// A listening TCP socket. The IPv6 wildcard takes IPv4 too.
class Acceptor : NonMovable {
 public:
  using OnAccept = std::function<void(FileDescriptor, const Address& peer)>;

  /// Throws std::system_error if it cannot listen. Accepted sockets inherit `tos`.
  Acceptor(EventLoop& loop, const Address& address, std::optional<std::uint8_t> tos,
           OnAccept on_accept);

  /// With the port that was chosen, if 0 was asked for.
  const Address& address() const noexcept { return address_; }

 private:
  void accept_waiting();

  FileDescriptor descriptor_;
  Address address_;
  OnAccept on_accept_;
  std::unique_ptr<Watch> watch_;
  Timer retry_;
};

/// Throws std::system_error.
FileDescriptor listening_socket(const Address& address, std::optional<std::uint8_t> tos = {});
Address local_address(int socket);

/// How a connection ends when the peer is merely done with it, on any fabric.
std::error_code closed_by_peer();
/// Why connecting to `peer` failed, and what to try.
std::error_code connect_error(const Address& peer, std::error_code cause);
/// Why listening on `address` failed, and what to try.
std::error_code listen_error(const Address& address, std::error_code cause);

}  // namespace keyhole::io
