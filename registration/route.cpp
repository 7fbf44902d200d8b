#include "keyhole/registration/route.hpp"

#include <fmt/format.h>

#include "keyhole/registration/memory.hpp"

namespace keyhole {

std::string describe(const Route& route) {
  std::string sizes;
  if (route.largest != SIZE_MAX) {
    sizes = route.largest < KiB ? fmt::format(" up to {} B", route.largest)
                                : fmt::format(" up to {} KiB", route.largest / KiB);
  }
  return fmt::format("{} memory{}: {} ({})", to_string(route.memory), sizes, route.strategy,
                     route.reason);
}

}  // namespace keyhole
