#pragma once

#include <cstdint>
#include <optional>

#include "keyhole/rpcrdma/io/address.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::rpc {

/// The source port of one client's TCP connections. Linux's DRC knows a client by its address and
/// its port, so a reconnect reuses the last port if it can.
class SourcePort {
 public:
  /// A `reserved` port is below 1024, as many NFS servers demand. It is only a preference.
  SourcePort(const std::optional<io::Address>& address, bool reserved) noexcept
      : address_(address), reserved_(reserved) {}

  /// Throws std::system_error if that fails at once.
  io::FileDescriptor start_connecting(const io::Address& server, std::optional<std::uint8_t> tos);
  /// Of the latest connection.
  std::uint16_t number() const noexcept { return number_; }

 private:
  std::optional<io::Address> address_;
  bool reserved_;
  std::uint16_t number_ = 0;
};

}  // namespace keyhole::rpc
