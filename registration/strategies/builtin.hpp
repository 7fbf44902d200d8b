#pragma once

#include <memory>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategy.hpp"

namespace keyhole::strategies {

StrategyType bounce();
StrategyType physical();
StrategyType mw();
StrategyType mw_async();
StrategyType fmr();
StrategyType frwr();
StrategyType allphysical();

template <class Implementation>
std::unique_ptr<Strategy> create(const StrategyContext& context) {
  return std::make_unique<Implementation>(context);
}

/// Checks the segment limit, for strategies that make one segment of each run.
inline bool each_run_fits(const MapRequest& request, std::error_code& error) {
  if (request.runs.size() <= request.max_segments) return true;
  error = make_error(Errc::too_many_segments);
  return false;
}

/// Calls `visit` with each list of extents that can go under one rkey, until it returns false.
template <class Visit>
void for_each_page_list(const Capabilities& device, Extents runs, Visit visit) {
  const std::size_t step = device.page_lists ? runs.size() : 1;
  for (std::size_t first = 0; first < runs.size(); first += step) {
    if (!visit(runs.subspan(first, step))) return;
  }
}

}  // namespace keyhole::strategies
