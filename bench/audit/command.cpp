#include <algorithm>
#include <iostream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "keyhole/bench/audit/conclusion.hpp"
#include "keyhole/bench/commands.hpp"
#include "keyhole/bench/prose.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategies/auto/plan.hpp"
#include "keyhole/registration/strategy_registry.hpp"
#include "keyhole/rpcrdma/diagnostics/audit/audit.hpp"

namespace keyhole::bench {
namespace {

using diagnostics::all_attempts;
using diagnostics::Attempt;
using diagnostics::Finding;
using diagnostics::Verdict;

std::vector<StrategyType> strategies_to_audit(const CommonFlags& flags,
                                              const Capabilities& device) {
  std::vector<StrategyType> types;
  for (const std::string& name : flags.strategies) {
    if (name == "auto") {
      std::ranges::move(strategies::strict_ways(device), std::back_inserter(types));
    } else {
      types.push_back(*find_strategy(choose_named_strategy({name, Safety::none}, device).name));
    }
  }
  if (!types.empty()) return types;
  for (const StrategyType* type : strategy_types()) {
    if (type->profile(device, {})) types.push_back(*type);
  }
  return types;
}

void print_json(const Site& site, const Capabilities& device, const std::vector<Finding>& findings,
                const std::vector<Finding>& of_other_server) {
  nlohmann::ordered_json json{{"fabric", to_string(site.fabric)},
                              {"device", device.device},
                              {"conclusion", conclusion_of(device.device, findings)}};
  for (const Finding& finding : findings) {
    json["rows"].push_back({{"strategy", finding.strategy},
                            {"attempt", to_string(finding.attempt)},
                            {"claimed", to_string(finding.claimed)},
                            {"observed", to_string(finding.observed)}});
  }
  for (const Finding& finding : of_other_server)
    json["other_server"][finding.strategy] = to_string(finding.observed);
  std::cout << json.dump(2) << '\n';
}

void print_table(const Capabilities& device, const std::vector<Finding>& findings,
                 const std::vector<Finding>& of_other_server) {
  std::cout << wrapped(conclusion_of(device.device, findings)) << '\n';
  std::cout << (std::ranges::all_of(of_other_server, &Finding::passes)
                    ? "Under each strategy, a second server could not use a key that the first was "
                      "given.\n\n"
                    : "A second server was not shown to be kept from the keys of the first; see "
                      "the errors.\n\n");
  std::cout << fmt::format("What a server can reach on {}, as claimed/observed:\n\n{:<12}",
                           device.device, "");
  for (const Attempt attempt : all_attempts)
    std::cout << fmt::format(" {:<16}", to_string(attempt));
  for (const Finding& finding : findings) {
    if (finding.attempt == all_attempts.front())
      std::cout << fmt::format("\n{:<12}", finding.strategy);
    const char* observed =
        finding.observed == Verdict::inconclusive ? "?" : to_string(finding.observed);
    std::cout << fmt::format(" {:<16}", fmt::format("{}/{}{}", to_string(finding.claimed), observed,
                                                    finding.passes() ? "" : " !"));
  }
  std::cout << '\n';
  if ((device.wide_windows || device.narrow_windows) && !device.window_bounds) {
    std::cout << "\nThis device does not enforce window bounds, and the claims allow for that.\n";
  }
}

}  // namespace

int audit_command(const CommonFlags& flags) {
  const Site site = Site::choose(flags.fabric, flags.address);
  const Capabilities device = site.capabilities();
  std::vector<Finding> findings;
  std::vector<Finding> of_other_server;
  for (const StrategyType& type : strategies_to_audit(flags, device)) {
    std::ranges::move(audit(site, device, type), std::back_inserter(findings));
    of_other_server.push_back(diagnostics::audit_other_server(site, type));
  }
  flags.json ? print_json(site, device, findings, of_other_server)
             : print_table(device, findings, of_other_server);
  findings.insert(findings.end(), of_other_server.begin(), of_other_server.end());

  std::erase_if(findings, [](const Finding& finding) { return finding.passes(); });
  for (const Finding& finding : findings) {
    std::cerr << fmt::format("keyhole-bench: {}, {}: claimed {}, but {}{}{}\n", finding.strategy,
                             to_string(finding.attempt), to_string(finding.claimed),
                             to_string(finding.observed), finding.obstacle.empty() ? "" : ": ",
                             finding.obstacle);
  }
  return findings.empty() ? 0 : 1;
}

}  // namespace keyhole::bench
