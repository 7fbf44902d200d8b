#include "address.hpp"

#include <arpa/inet.h>

#include <array>
#include <cstring>

namespace fake_verbs {
namespace {

constexpr std::uint32_t remote_subnet = 0x100;

}  // namespace

std::optional<Address> Address::from(const sockaddr& native) {
  Address address;
  if (native.sa_family == AF_INET) {
    const auto& ipv4 = reinterpret_cast<const sockaddr_in&>(native);
    address.ipv4_host_ = ntohl(ipv4.sin_addr.s_addr);
    address.port = ntohs(ipv4.sin_port);
  } else if (native.sa_family == AF_INET6) {
    const auto& ipv6 = reinterpret_cast<const sockaddr_in6&>(native);
    address.ipv6_ = true;
    address.ipv6_host_ = ipv6.sin6_addr;
    address.port = ntohs(ipv6.sin6_port);
  } else {
    return std::nullopt;
  }
  return address;
}

Address Address::own(std::size_t device) {
  Address address;
  address.ipv4_host_ = INADDR_LOOPBACK + static_cast<std::uint32_t>(device);
  return address;
}

Address Address::remote(std::size_t device) {
  Address address = own(device);
  address.ipv4_host_ |= remote_subnet;
  return address;
}

Device* Address::device() const {
  const std::vector<Device*>& devices = the<Devices>().all();
  const std::uint32_t index = (ipv4_host_ & ~remote_subnet) - INADDR_LOOPBACK;
  if (index >= devices.size()) return nullptr;
  Device* const device = devices[index];
  const bool usable =
      device->health != Device::Health::removed && device->profile.link != Link::none;
  return usable ? device : nullptr;
}

bool Address::is_wildcard() const {
  return ipv6_ ? IN6_IS_ADDR_UNSPECIFIED(&ipv6_host_) : ipv4_host_ == INADDR_ANY;
}

bool Address::is_loopback() const {
  return ipv6_ ? IN6_IS_ADDR_LOOPBACK(&ipv6_host_) : ipv4_host_ >> 24 == IN_LOOPBACKNET;
}

bool Address::has_host_of(const Address& other) const {
  return ipv6_ == other.ipv6_ && ipv4_host_ == other.ipv4_host_ &&
         IN6_ARE_ADDR_EQUAL(&ipv6_host_, &other.ipv6_host_);
}

std::string Address::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const in_addr ipv4{htonl(ipv4_host_)};
  return ipv6_ ? ::inet_ntop(AF_INET6, &ipv6_host_, text.data(), text.size())
               : ::inet_ntop(AF_INET, &ipv4, text.data(), text.size());
}

void Address::store(sockaddr_storage& target) const {
  target = {};
  if (ipv6_) {
    const sockaddr_in6 native{
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = ipv6_host_};
    std::memcpy(&target, &native, sizeof native);
  } else {
    const sockaddr_in native{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(ipv4_host_)}};
    std::memcpy(&target, &native, sizeof native);
  }
}

}  // namespace fake_verbs
