#pragma once

#include <netinet/in.h>

#include <optional>

#include "device.hpp"

namespace fake_verbs {

/// An IPv4 or IPv6 address with a port. Device i has 127.0.0.(i + 1) on this machine, and
/// 127.0.1.(i + 1) on the one that it is cabled to.
class Address {
 public:
  Address() = default;
  /// Nothing, if it is of another family.
  static std::optional<Address> from(const sockaddr& native);
  static Address own(std::size_t device);
  static Address remote(std::size_t device);

  /// Null unless a device that is present, and has reliable connections, has the address.
  Device* device() const;
  bool is_wildcard() const;
  bool is_loopback() const;
  bool is_ipv6() const { return ipv6_; }
  bool has_host_of(const Address& other) const;
  std::string host() const;
  void store(sockaddr_storage& target) const;

  std::uint16_t port = 0;

 private:
  bool ipv6_ = false;
  std::uint32_t ipv4_host_ = 0;  // in this machine's byte order
  in6_addr ipv6_host_{};
};

}  // namespace fake_verbs
