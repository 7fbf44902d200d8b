#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#pragma GCC visibility push(default)

namespace keyhole::io {

/// An IPv4 or IPv6 address with a port. An IPv4-mapped address becomes plain IPv4.
class Address {
 public:
  Address() = default;
  explicit Address(const sockaddr& address) noexcept;

  /// Takes a literal, never a name. IPv6 may be in brackets, and may have a zone.
  static std::optional<Address> parse(std::string literal, std::uint16_t port = 0);

  /// 127.0.0.1.
  static Address loopback() noexcept;

  const sockaddr* data() const noexcept { return reinterpret_cast<const sockaddr*>(&storage_); }
  socklen_t size() const noexcept;
  int family() const noexcept { return storage_.sin6_family; }

  std::uint16_t port() const noexcept { return ntohs(storage_.sin6_port); }
  Address with_port(std::uint16_t port) const noexcept;

  /// In network order, with IPv4 in its IPv6-mapped form.
  std::array<std::uint8_t, 16> bits() const noexcept;
  bool is_loopback() const noexcept;
  bool is_wildcard() const noexcept;

  /// "192.0.2.1" or "[::1]".
  std::string host() const;
  /// "192.0.2.1" or "::1".
  std::string bare_host() const;
  /// The host, a colon and the port.
  std::string to_string() const;

 private:
  sockaddr_in6 storage_{};  // or a sockaddr_in, whose family and port lie in the same places
};

}  // namespace keyhole::io

#pragma GCC visibility pop
