#pragma once

#include <cstdint>

#include "keyhole/registration/strategy.hpp"
#include "keyhole/registration/window.hpp"

// What mw, mw-async and frwr share: for each I/O they post work requests that create rkeys over
// long-lived regions, which have no remote rights of their own, and others that invalidate them.
namespace keyhole::strategies {

enum class Revocation : std::uint8_t { awaited, posted };

/// A strategy that binds a window to each run.
std::unique_ptr<Strategy> create_windowed(const StrategyContext& context, WindowType type,
                                          Revocation revocation);

/// That strategy's profile, or nothing if the device lacks windows of that type.
std::optional<StrategyProfile> windowed_profile(const Capabilities& device, WindowType type,
                                                Revocation revocation);

/// As create_windowed(), but each parent region covers exactly its window's bytes, and is cached.
std::unique_ptr<Strategy> create_exactly_windowed(const StrategyContext& context, WindowType type);

/// A strategy that fast-registers all the runs under one rkey.
std::unique_ptr<Strategy> create_fast_registered(const StrategyContext& context);

}  // namespace keyhole::strategies
