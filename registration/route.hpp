#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "keyhole/registration/exposure.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// What is known of an I/O's memory, which decides what can be prepared for it in advance.
enum class MemoryKind : std::uint8_t {
  reused,   ///< known, and the very same bytes were used before
  known,    ///< from the pool, or registered by the caller
  unknown,  ///< any other pointer
};

constexpr const char* to_string(MemoryKind kind) noexcept {
  if (kind == MemoryKind::reused) return "reused";
  return kind == MemoryKind::known ? "known" : "unknown";
}

/// One line of the table by which `auto` chooses.
struct Route {
  MemoryKind memory = MemoryKind::known;
  std::size_t largest = SIZE_MAX;  ///< I/O size, in bytes; the line before gives the lower bound
  std::string strategy;
  Exposure exposure;
  std::string reason;
  std::uint64_t uses = 0;  ///< chunks that this connection has sent this way
};

/// For people: "unknown memory up to 8 KiB: copy+frwr (...)".
std::string describe(const Route& route);

}  // namespace keyhole

#pragma GCC visibility pop
