#include "keyhole/bench/modes/contenders.hpp"

#include <algorithm>
#include <iostream>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategy_registry.hpp"
#include "keyhole/rpcrdma/io/os/send_batch.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"

namespace keyhole::bench {
namespace {

std::string auto_at(Safety level) { return std::string("auto-") + to_string(level); }

// Only our own server gets safety=none by default, since that may expose all of this process.
Safety lowest_allowed(const Target& target) {
  return target.url().options.rdma.strategy.safety.value_or(target.is_own() ? Safety::none
                                                                            : Safety::lazy);
}

rpc::ConnectionInfo connect_once(const Target& target, Url url) {
  client::Session session(target.loop().loop(), std::move(url));
  io::run_task(target.loop(), session.ping());
  return session.statistics().connection.value();
}

// Connects as the contender would. Returns nothing, and says why, if that is not possible here.
std::optional<rpc::ConnectionInfo> try_connecting(const Target& target,
                                                  const std::string& contender, Pinning pinning,
                                                  bool required) {
  try {
    return connect_once(target, url_for(target, {.pinning = pinning}, contender));
  } catch (const std::system_error& failure) {
    if (required) throw;
    std::cerr << "keyhole-bench: left out: " << io::printable(failure.what()) << '\n';
    return std::nullopt;
  }
}

}  // namespace

Url url_for(const Target& target, const Workload& workload, const std::string& contender) {
  Url url = contender == "tcp" ? target.tcp_url() : target.url();
  ClientOptions& options = url.options;
  options.pool_size = 64 * KiB;  // the arena takes its place
  options.read_size = options.write_size = MiB;
  options.rdma.pinning = workload.pinning;
  options.rdma.always_chunk = contender != "inline";

  StrategyRequest& strategy = options.rdma.strategy;
  strategy.remote_invalidation = workload.remote_invalidation;
  strategy.name = contender == "inline" || contender == "tcp" ? "auto" : contender;
  for (const Safety level : safety_levels) {
    if (contender != auto_at(level)) continue;
    if (level < lowest_allowed(target)) {
      throw_error(Errc::unsafe, contender + " needs the option safety=" + to_string(level));
    }
    strategy.name = "auto";
    strategy.safety = level;
  }
  if (strategy.name != "auto" && target.is_own()) strategy.safety = lowest_allowed(target);
  return url;
}

RealClient real_client(const Target& target) {
  Url url = url_for(target, {}, "inline");
  const ClientOptions& given = target.url().options;
  url.options.rdma.pinning = given.rdma.pinning;
  const rpc::ConnectionInfo::Rdma link = connect_once(target, url).rdma.value();
  const std::size_t beside_headers = std::min(link.call_inline, link.reply_inline) - KiB;
  return {.fabric = link.fabric,
          .device = link.device,
          .usual = {.pinning = link.pinning,
                    .huge_pages = given.huge_pages != HugePages::off,
                    .remote_invalidation = given.rdma.strategy.remote_invalidation},
          .always_chunk = given.rdma.always_chunk,
          .largest_inline = std::min(beside_headers, io::zero_copy_threshold - 1)};
}

std::vector<Pinning> usable_pinnings(const Target& target, const RealClient& client,
                                     const std::vector<Pinning>& asked, bool both) {
  for (const Pinning pinning : asked) try_connecting(target, "auto", pinning, true);
  if (!asked.empty()) return asked;
  const Pinning own = client.usual.pinning;
  const Pinning other = own == Pinning::pinned ? Pinning::on_demand : Pinning::pinned;
  if (both && !target.url().options.rdma.pinning && try_connecting(target, "auto", other, false))
    return {own, other};
  return {own};
}

std::vector<std::string> usable_contenders(const Target& target, Pinning pinning,
                                           const std::vector<std::string>& asked) {
  std::vector<std::string> names = asked;
  if (asked.empty()) {
    for (const StrategyType* type : strategy_types()) names.push_back(type->name);
    names.insert(names.end(), {"auto", "inline", "tcp"});
  }
  std::vector<std::string> usable;
  for (const std::string& name : names) {
    if (std::ranges::count(usable, name) == 0 &&
        try_connecting(target, name, pinning, !asked.empty())) {
      usable.push_back(name);
    }
  }
  return usable;
}

std::vector<std::string> variants_of_auto(const Target& target, Pinning pinning) {
  const std::optional<Safety> given = target.url().options.rdma.strategy.safety;
  std::vector<std::string> names;
  for (const Safety level : safety_levels) {
    if (level == given.value_or(Safety::strict) || level < lowest_allowed(target)) continue;
    const auto connection = try_connecting(target, auto_at(level), pinning, false);
    if (connection && connection->rdma->profile.exposure.safety() == level)
      names.push_back(auto_at(level));
  }
  return names;
}

}  // namespace keyhole::bench
