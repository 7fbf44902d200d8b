#pragma once

#include <cstdint>

#pragma GCC visibility push(default)

namespace keyhole::fabric {

enum class Kind : std::uint8_t {
  verbs,  ///< an RDMA device, through libibverbs and librdmacm
  iwarp,  ///< iWARP in user space, over TCP
  loop,   ///< both ends on one event loop
};

constexpr const char* to_string(Kind kind) noexcept {
  switch (kind) {
    case Kind::verbs: return "verbs";
    case Kind::iwarp: return "iwarp";
    case Kind::loop: return "loop";
  }
  return "unknown";
}

}  // namespace keyhole::fabric

#pragma GCC visibility pop
