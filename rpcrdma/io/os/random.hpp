#pragma once

#include <sys/random.h>

#include <type_traits>

#include "keyhole/registration/error.hpp"

namespace keyhole::io {

/// A value that no peer can predict.
template <class T>
  requires(std::is_trivially_copyable_v<T> && sizeof(T) <= 256)  // getrandom() fills that much
T random_value() {
  T value{};
  if (::getrandom(&value, sizeof value, 0) < 0) throw_errno("cannot get random bytes");
  return value;
}

}  // namespace keyhole::io
