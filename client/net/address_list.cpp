#include "keyhole/client/net/address_list.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <strings.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <ranges>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::client {
namespace {

io::Address successor_of(const io::Address& address) {
  sockaddr_in6 storage{};
  std::memcpy(&storage, address.data(), address.size());
  const std::span bytes = std::as_writable_bytes(std::span(&storage, 1));
  const std::span number = address.family() == AF_INET
                               ? bytes.subspan(offsetof(sockaddr_in, sin_addr), sizeof(in_addr))
                               : bytes.subspan(offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr));
  for (std::byte& digit : std::views::reverse(number)) {
    digit = static_cast<std::byte>(std::to_integer<unsigned>(digit) + 1);
    if (digit != std::byte{}) break;
  }
  return io::Address(reinterpret_cast<const sockaddr&>(storage));
}

bool may_name_interface(std::string_view item) noexcept {
  return item.size() < IF_NAMESIZE && item.find_first_of(":/[ ") == std::string_view::npos &&
         item.find_first_not_of("0123456789.-") != std::string_view::npos;
}

class ListReader {
 public:
  ListReader(std::string_view option, bool takes_interfaces)
      : option_(option), takes_interfaces_(takes_interfaces) {}

  std::vector<std::string> read(std::string_view list) && {
    for (const std::string_view item : io::split(list, '~')) read_item(item);
    if (items_.empty() && !list.empty()) reject(list, "names no address");
    return std::move(items_);
  }

 private:
  void read_item(std::string_view item) {
    if (const auto only = io::Address::parse(std::string(item)))
      return add_range(item, *only, *only);
    const std::size_t dash = std::min(item.find('-'), item.size() - 1);
    const auto first = io::Address::parse(std::string(item.substr(0, dash)));
    const auto last = io::Address::parse(std::string(item.substr(dash + 1)));
    if (first && last && item[dash] == '-') return add_range(item, *first, *last);
    if (takes_interfaces_ && may_name_interface(item)) return add(item, std::string(item));
    reject(item,
           "is neither an IP address nor a range of them; write it like "
           "192.0.2.1-192.0.2.4~192.0.2.9");
  }

  void add_range(std::string_view item, io::Address first, const io::Address& last) {
    if (first.family() != last.family() || last.bits() < first.bits())
      reject(item, "must rise from its first address to its last, in one family");
    if (first.is_wildcard()) reject(item, "is the address of no machine");
    for (; first.bits() != last.bits(); first = successor_of(first)) add(item, first.bare_host());
    add(item, first.bare_host());
  }

  void add(std::string_view item, std::string text) {
    if (std::ranges::count(items_, text) == 0) items_.push_back(std::move(text));
    if (items_.size() > most_addresses)
      reject(item, fmt::format("makes more than {} addresses", most_addresses));
  }

  [[noreturn]] void reject(std::string_view item, const std::string& why) const {
    throw_error(Errc::invalid_option, fmt::format("in {}, '{}' {}", option_, item, why));
  }

  std::string_view option_;
  bool takes_interfaces_;
  std::vector<std::string> items_;
};

// Options come in lower case, whatever the interface's name has.
std::optional<io::Address> address_of_interface(const std::string& name, int family) {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw_errno("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  bool exists = false;
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    if (::strcasecmp(one->ifa_name, name.c_str()) != 0) continue;
    exists = true;
    if (one->ifa_addr != nullptr && one->ifa_addr->sa_family == family)
      return io::Address(*one->ifa_addr);
  }
  if (!exists)
    throw_error(Errc::invalid_option,
                "in localports, '" + name + "' is no interface; see 'ip link'");
  return std::nullopt;
}

}  // namespace

std::vector<io::Address> parse_remote_addresses(std::string_view list) {
  std::vector<io::Address> addresses;
  for (const std::string& text : ListReader("remoteports", false).read(list)) {
    if (const auto address = io::Address::parse(text)) addresses.push_back(*address);
  }
  return addresses;
}

std::vector<std::string> parse_local_addresses(std::string_view list) {
  return ListReader("localports", true).read(list);
}

std::vector<io::Address> find_local_addresses(const std::vector<std::string>& items, int family) {
  std::vector<io::Address> addresses;
  for (const std::string& item : items) {
    std::optional<io::Address> address = io::Address::parse(item);
    if (!address) address = address_of_interface(item, family);
    if (address && address->family() == family) addresses.push_back(*address);
  }
  return addresses;
}

}  // namespace keyhole::client
