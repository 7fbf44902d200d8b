#include "keyhole/server/config.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/endian.hpp"

namespace keyhole {
namespace {

// From "24" or "255.255.255.0".
std::optional<unsigned> prefix_length(std::string_view text, unsigned width) {
  if (const auto netmask = io::Address::parse(std::string(text))) {
    if (netmask->family() != AF_INET || width != 32) return std::nullopt;
    const auto bits = netmask->bits();
    const auto mask = io::load_big<std::uint32_t>(std::as_bytes(std::span(bits)).last(4).data());
    if (std::countl_one(mask) != std::popcount(mask)) return std::nullopt;
    return std::popcount(mask);
  }
  unsigned length = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.begin(), end, length);
  if (parsed.ec != std::errc() || parsed.ptr != end || length > width) return std::nullopt;
  return length;
}

}  // namespace

Network Network::parse(std::string_view text) {
  Network network;
  network.text_ = text;
  if (text == "*") {
    network.breadth_ = Breadth::everyone;
    return network;
  }
  const std::size_t slash = text.find('/');
  const bool is_host = slash == std::string_view::npos;
  const auto address = io::Address::parse(std::string(text.substr(0, slash)));
  const unsigned width = address && address->family() == AF_INET ? 32 : 128;
  const auto length = is_host ? width : prefix_length(text.substr(slash + 1), width);
  if (!address || !length) {
    throw_error(Errc::invalid_option, "'" + std::string(text) +
                                          "' is not an address or a network; write it like "
                                          "192.0.2.0/24 or 2001:db8::/32");
  }
  network.breadth_ = is_host ? Breadth::host : Breadth::network;
  network.family_ = address->family();
  network.bits_ = address->bits();
  network.prefix_ = *length + 128 - width;
  return network;
}

Network Network::of_name(std::string_view text) {
  Network network;
  network.text_ = text;
  if (text.find_first_of("*?[") != std::string_view::npos) network.breadth_ = Breadth::wildcard;
  if (text.starts_with('@')) network.breadth_ = Breadth::netgroup;
  return network;
}

bool Network::contains(const io::Address& address) const noexcept {
  if (breadth_ == Breadth::everyone) return true;
  if (is_name() || address.family() != family_) return false;
  const auto bits = address.bits();
  const std::size_t whole = prefix_ / 8;
  const unsigned spare = prefix_ % 8;
  return std::equal(bits.begin(), bits.begin() + whole, bits_.begin()) &&
         (spare == 0 || (unsigned{bits[whole]} ^ bits_[whole]) >> (8 - spare) == 0);
}

ExportConfig ExportConfig::of(std::filesystem::path directory, const ExportOptions& options,
                              std::vector<Network> clients) {
  if (clients.empty()) clients = {Network::parse("127.0.0.0/8"), Network::parse("::1")};
  ExportConfig config{.directory = std::move(directory)};
  for (Network& network : clients) config.rules.push_back({std::move(network), options});
  return config;
}

}  // namespace keyhole
