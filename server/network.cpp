#include <algorithm>
#include <charconv>

#include "keyhole/registration/error.hpp"
#include "keyhole/server/config.hpp"

namespace keyhole {

Network Network::parse(std::string_view text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const auto address = io::Address::parse(std::string(text.substr(0, slash)));
  const unsigned width = address && address->family() == AF_INET ? 32 : 128;
  unsigned length = width;
  bool valid = address.has_value();
  if (slash < text.size()) {
    const char* const end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + slash + 1, end, length);
    valid = valid && parsed.ec == std::errc() && parsed.ptr == end && length <= width;
  }
  if (!address || !valid) {
    throw_error(Errc::invalid_option, "'" + std::string(text) +
                                          "' is not an address or a network; write it like "
                                          "192.0.2.0/24 or 2001:db8::/32");
  }
  Network network;
  network.text_ = text;
  network.family_ = address->family();
  network.bits_ = address->bits();
  network.prefix_ = length + 128 - width;
  return network;
}

bool Network::contains(const io::Address& address) const noexcept {
  if (address.family() != family_) return false;
  const auto bits = address.bits();
  const std::size_t whole = prefix_ / 8;
  const unsigned spare = prefix_ % 8;
  return std::equal(bits.begin(), bits.begin() + whole, bits_.begin()) &&
         (spare == 0 || (unsigned{bits[whole]} ^ bits_[whole]) >> (8 - spare) == 0);
}

}  // namespace keyhole
