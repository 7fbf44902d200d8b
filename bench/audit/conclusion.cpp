#include "keyhole/bench/audit/conclusion.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "keyhole/bench/prose.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::bench {
namespace {

using diagnostics::Attempt;
using diagnostics::Finding;
using diagnostics::Verdict;

// From the least that the server reached to the most.
enum class Reached : std::uint8_t { call_only, more, unrelated_memory, unknown };

constexpr std::array reached_texts{
    "the server reached only a call's own bytes, in one direction, until the call completed",
    "the server reached more than a call needs, or for longer, but no unrelated memory",
    "the server reached memory that had nothing to do with its call"};

// A real client's connections share no protection domain, so another connection gains nothing.
Reached reached_by(const Finding& finding) {
  if (finding.observed == Verdict::inconclusive) return Reached::unknown;
  const bool open = finding.observed == Verdict::open;
  if (finding.attempt == Attempt::in_bounds) return open ? Reached::call_only : Reached::unknown;
  if (!open || finding.attempt == Attempt::other_connection) return Reached::call_only;
  return finding.attempt == Attempt::unrelated_memory ? Reached::unrelated_memory : Reached::more;
}

std::string pass_or_fail(const std::string& device, const std::vector<Finding>& findings) {
  std::vector<std::string> breaches;
  std::vector<std::string> untested;
  for (const Finding& finding : findings) {
    if (finding.passes()) continue;
    (finding.observed == Verdict::open ? breaches : untested)
        .push_back(fmt::format("{} ({})", finding.strategy, to_string(finding.attempt)));
  }
  std::vector<std::string> faults;
  if (!breaches.empty())
    faults.push_back("the server reached more than is claimed under " + io::listed(breaches));
  if (!untested.empty()) faults.push_back("it could not test " + io::listed(untested));
  if (!faults.empty())
    return fmt::format("The audit failed on {}: {}.", device, fmt::join(faults, ", and "));
  return fmt::format(
      "The audit passed on {}: no strategy let the server reach more than it claims.", device);
}

}  // namespace

std::vector<std::string> conclusion_of(const std::string& device,
                                       const std::vector<Finding>& findings) {
  std::vector<std::string> strategies;
  std::map<std::string, Reached> most;
  for (const Finding& finding : findings) {
    if (!most.contains(finding.strategy)) strategies.push_back(finding.strategy);
    most[finding.strategy] = std::max(most[finding.strategy], reached_by(finding));
  }
  std::vector<std::string> sentences{pass_or_fail(device, findings)};
  for (std::size_t index = 0; index < reached_texts.size(); ++index) {
    std::vector<std::string> names = strategies;
    std::erase_if(
        names, [&](const std::string& name) { return most[name] != static_cast<Reached>(index); });
    if (!names.empty())
      sentences.push_back(fmt::format("Under {}, {}.", io::listed(names), reached_texts[index]));
  }
  return sentences;
}

}  // namespace keyhole::bench
