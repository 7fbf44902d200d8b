#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>

#include <boost/endian/conversion.hpp>

// Not part of the API: it is installed only because other headers need it.

#pragma GCC visibility push(default)

namespace keyhole::io {

template <std::unsigned_integral T>
T load_big(const std::byte* from) noexcept {
  T value;
  std::memcpy(&value, from, sizeof value);
  return boost::endian::big_to_native(value);
}

template <std::unsigned_integral T>
void store_big(std::byte* to, T value) noexcept {
  value = boost::endian::native_to_big(value);
  std::memcpy(to, &value, sizeof value);
}

}  // namespace keyhole::io

#pragma GCC visibility pop
