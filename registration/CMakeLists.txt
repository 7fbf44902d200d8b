keyhole_library(registration
  buffer_pool.cpp
  cache/region_cache.cpp
  cache/staging.cpp
  clock.cpp
  counters.cpp
  error.cpp
  exposure.cpp
  memory.cpp
  memory_registry.cpp
  pages.cpp
  pin_budget.cpp
  region.cpp
  route.cpp
  strategies/allphysical.cpp
  strategies/auto/copied.cpp
  strategies/auto/costs.cpp
  strategies/auto/plan.cpp
  strategies/auto/planned.cpp
  strategies/bounce.cpp
  strategies/fmr.cpp
  strategies/fmr_pool.cpp
  strategies/frwr.cpp
  strategies/mw.cpp
  strategies/mw_async.cpp
  strategies/physical.cpp
  strategies/windowed.cpp
  strategy_registry.cpp
  util/numa.cpp
  window.cpp)
target_link_libraries(keyhole_registration PRIVATE fmt::fmt)
configure_file(../cmake/version.h.in "${PROJECT_BINARY_DIR}/include/registration/keyhole/version.h")

keyhole_public_headers(
  buffer_pool.hpp capabilities.hpp clock.hpp completion.hpp counters.hpp domain.hpp error.hpp exposure.hpp
  key_queue.hpp keys.hpp memory.hpp memory_registry.hpp non_movable.hpp pages.hpp pin_budget.hpp region.hpp
  route.hpp strategy.hpp strategy_registry.hpp window.hpp)
