#include "keyhole/rpcrdma/io/address.hpp"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace keyhole::io {
namespace {
constexpr std::size_t ipv4_offset = 12;  // within the IPv6-mapped form
}

Address::Address(const sockaddr& address) noexcept {
  std::memcpy(&storage_, &address,
              address.sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in));
  if (family() == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&storage_.sin6_addr)) {
    sockaddr_in plain{.sin_family = AF_INET, .sin_port = storage_.sin6_port};
    std::memcpy(&plain.sin_addr, &storage_.sin6_addr.s6_addr[ipv4_offset], sizeof plain.sin_addr);
    storage_ = {};
    std::memcpy(&storage_, &plain, sizeof plain);
  }
}

std::optional<Address> Address::parse(std::string literal, std::uint16_t port) {
  // Not left to getaddrinfo, which would read "10.1" as 10.0.0.1.
  sockaddr_in plain{.sin_family = AF_INET};
  if (::inet_pton(AF_INET, literal.c_str(), &plain.sin_addr) == 1) {
    return Address(reinterpret_cast<const sockaddr&>(plain)).with_port(port);
  }
  if (literal.starts_with('[') && literal.ends_with(']')) {
    literal = literal.substr(1, literal.size() - 2);
  }
  if (literal.find(':') == std::string::npos) return std::nullopt;
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_family = AF_INET6};
  addrinfo* found = nullptr;
  if (::getaddrinfo(literal.c_str(), nullptr, &hints, &found) != 0) return std::nullopt;
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner(found, ::freeaddrinfo);
  return Address(*found->ai_addr).with_port(port);
}

Address Address::loopback() noexcept {
  const sockaddr_in plain{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return Address(reinterpret_cast<const sockaddr&>(plain));
}

socklen_t Address::size() const noexcept {
  return family() == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
}

Address Address::with_port(std::uint16_t port) const noexcept {
  Address copy = *this;
  copy.storage_.sin6_port = htons(port);
  return copy;
}

std::array<std::uint8_t, 16> Address::bits() const noexcept {
  std::array<std::uint8_t, 16> result{};
  if (family() == AF_INET6) {
    std::memcpy(result.data(), &storage_.sin6_addr, result.size());
  } else {
    sockaddr_in plain{};
    std::memcpy(&plain, &storage_, sizeof plain);
    result[ipv4_offset - 2] = result[ipv4_offset - 1] = 0xff;
    std::memcpy(&result[ipv4_offset], &plain.sin_addr, sizeof plain.sin_addr);
  }
  return result;
}

bool Address::is_loopback() const noexcept {
  return family() == AF_INET6 ? IN6_IS_ADDR_LOOPBACK(&storage_.sin6_addr)
                              : bits()[ipv4_offset] == IN_LOOPBACKNET;
}

bool Address::is_wildcard() const noexcept {
  const auto all = bits();
  return std::all_of(all.begin() + (family() == AF_INET6 ? 0 : ipv4_offset), all.end(),
                     [](std::uint8_t octet) { return octet == 0; });
}

std::string Address::host() const {
  std::array<char, NI_MAXHOST> text{};
  if (::getnameinfo(data(), size(), text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return "(no address)";
  }
  return family() == AF_INET6 ? "[" + std::string(text.data()) + "]" : text.data();
}

std::string Address::bare_host() const {
  const std::string text = host();
  return text.starts_with('[') ? text.substr(1, text.size() - 2) : text;
}

std::string Address::to_string() const { return host() + ":" + std::to_string(port()); }

}  // namespace keyhole::io
