#pragma once

#include <optional>
#include <string>
#include <vector>

#include "keyhole/bench/modes/evidence.hpp"
#include "keyhole/bench/modes/target.hpp"

/// A contender is a strategy's name, "auto", "inline" or "tcp". Since `safety=` changes what `auto`
/// does, it can also be "auto-strict", "auto-lazy" or "auto-none".
namespace keyhole::bench {

/// The URL under which a contender runs, with every payload of an RDMA contender in a chunk.
Url url_for(const Target& target, const Workload& workload, const std::string& contender);

/// Connects with the user's options, to see what they come to.
RealClient real_client(const Target& target);

/// `asked`, or else the client's own pinning and, if `both` is set and it works, the other.
std::vector<Pinning> usable_pinnings(const Target& target, const RealClient& client,
                                     const std::vector<Pinning>& asked, bool both);

/// `asked`, or else all that work, with a line on standard error for each that does not.
std::vector<std::string> usable_contenders(const Target& target, Pinning pinning,
                                           const std::vector<std::string>& asked);

/// `auto` under each other safety level that the user allows, and that it makes use of.
std::vector<std::string> variants_of_auto(const Target& target, Pinning pinning);

}  // namespace keyhole::bench
