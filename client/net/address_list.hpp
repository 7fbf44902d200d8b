#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "keyhole/rpcrdma/io/address.hpp"

namespace keyhole::client {

inline constexpr std::uint32_t most_connections = 64;
inline constexpr std::size_t most_addresses = 256;

/// These take "A-B~C": an inclusive range, and another item. Each address is kept once. They throw
/// std::system_error with Errc::invalid_option.
std::vector<io::Address> parse_remote_addresses(std::string_view list);
/// An item may also name an interface.
std::vector<std::string> parse_local_addresses(std::string_view list);

/// Those of `family`, with the first address of each interface that is named. Throws
/// std::system_error if there is no such interface.
std::vector<io::Address> find_local_addresses(const std::vector<std::string>& items, int family);

}  // namespace keyhole::client
