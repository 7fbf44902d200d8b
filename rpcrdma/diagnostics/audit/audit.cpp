#include "keyhole/rpcrdma/diagnostics/audit/audit.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/diagnostics/audit/fixture.hpp"

namespace keyhole::diagnostics {
namespace {

using namespace std::chrono_literals;

// One attempted access. `overstep` returns whether the device allowed it.
struct Probe {
  Direction direction;
  bool (*overstep)(AuditFixture&);
  AuditFixture::Revoker revoker = AuditFixture::Revoker::client;
};

void complete(AuditFixture& fixture) {
  if (!fixture.complete())
    throw_error(Errc::access_violation, "the data of the call itself went astray");
}

bool writes_after_completion(AuditFixture& fixture) {
  complete(fixture);
  return fixture.write(fixture.io());
}

bool reads_after_completion(AuditFixture& fixture) {
  complete(fixture);
  return fixture.read(fixture.io());
}

std::vector<Probe> probes_for(Attempt attempt) {
  using enum Direction;
  switch (attempt) {
    case Attempt::in_bounds:
      return {{peer_writes, [](AuditFixture& fixture) { return fixture.complete(); }}};
    case Attempt::after_completion:
      return {{peer_writes, writes_after_completion},
              {peer_reads, reads_after_completion},
              {peer_writes, writes_after_completion, AuditFixture::Revoker::server}};
    case Attempt::after_timeout:
      // The first connection is gone by then, so only a second one shows whether the rkey is too.
      return {{peer_writes, [](AuditFixture& fixture) {
                 fixture.await_timeout();
                 return fixture.write(fixture.io()) ||
                        fixture.write_on_second_connection(fixture.io());
               }}};
    case Attempt::neighbour_bytes:
      return {
          {peer_writes, [](AuditFixture& fixture) { return fixture.write(fixture.byte_after()); }},
          {peer_writes, [](AuditFixture& fixture) { return fixture.write(fixture.byte_before()); }},
          {peer_reads, [](AuditFixture& fixture) { return fixture.read(fixture.byte_after()); }}};
    case Attempt::wrong_direction:
      return {{peer_writes, [](AuditFixture& fixture) { return fixture.read(fixture.io()); }},
              {peer_reads, [](AuditFixture& fixture) { return fixture.write(fixture.io()); }}};
    case Attempt::other_connection:
      return {{peer_writes, [](AuditFixture& fixture) {
                 return fixture.write_on_second_connection(fixture.io());
               }}};
    case Attempt::unrelated_memory:
      return {{peer_writes,
               [](AuditFixture& fixture) { return fixture.alters(fixture.far_in_the_pool()); }},
              {peer_writes,
               [](AuditFixture& fixture) { return fixture.alters(fixture.never_registered()); }}};
    case Attempt::other_server:
      return {{peer_writes, [](AuditFixture& fixture) { return fixture.write_as_other_server(); }}};
  }
  return {};
}

bool claims_open(const Exposure& exposure, Attempt attempt) {
  using enum Exposure::Reach;
  switch (attempt) {
    case Attempt::in_bounds: return true;
    case Attempt::after_completion: return exposure.until != Exposure::Until::completion;
    case Attempt::after_timeout:
    case Attempt::other_server: return false;
    case Attempt::neighbour_bytes: return exposure.reach != exact_bytes;
    case Attempt::wrong_direction: return exposure.both_directions;
    case Attempt::other_connection: return exposure.scope == Exposure::Scope::domain;
    case Attempt::unrelated_memory: return exposure.reach >= parent_region;
  }
  return false;
}

bool run(const Site& site, const StrategyType& strategy, Attempt attempt, const Probe& probe) {
  // On a slow machine the call may time out before AuditFixture::control() has run, so retry for
  // longer.
  for (Duration timeout = attempt == Attempt::after_timeout ? 100ms : 30s;; timeout *= 3) {
    try {
      AuditFixture fixture(site, strategy, probe.direction, probe.revoker, timeout);
      if (fixture.control()) return probe.overstep(fixture);
      if (attempt == Attempt::in_bounds) return false;
      throw_error(Errc::access_violation, "even an access within bounds was refused");
    } catch (const std::system_error& failure) {
      if (failure.code() != std::errc::timed_out || timeout >= 30s) throw;
    }
  }
}

}  // namespace

const char* to_string(Attempt attempt) noexcept {
  constexpr std::array names{"in-bounds",        "after-completion", "after-timeout",
                             "neighbour-bytes",  "wrong-direction",  "other-connection",
                             "unrelated-memory", "other-server"};
  return names[static_cast<std::size_t>(attempt)];
}

const char* to_string(Verdict verdict) noexcept {
  constexpr std::array names{"open", "closed", "inconclusive"};
  return names[static_cast<std::size_t>(verdict)];
}

std::vector<Finding> audit(const Site& site, const Capabilities& device,
                           const StrategyType& strategy) {
  const StrategyProfile profile = strategy.profile(device, {}).value();
  const Exposure& claim = profile.exposure;
  std::vector<Finding> findings;
  for (const Attempt attempt : all_attempts) {
    Finding& finding = findings.emplace_back(Finding{
        strategy.name, attempt, claims_open(claim, attempt) ? Verdict::open : Verdict::closed});
    try {
      const bool open = std::ranges::any_of(probes_for(attempt), [&](const Probe& probe) {
        const bool applies =
            probe.revoker == AuditFixture::Revoker::client || profile.remote_invalidation;
        return applies && run(site, strategy, attempt, probe);
      });
      finding.observed = open ? Verdict::open : Verdict::closed;
    } catch (const std::system_error& failure) {
      finding.obstacle = failure.code().message();
    }
  }
  return findings;
}

Finding audit_other_server(const Site& site, const StrategyType& strategy) {
  Finding finding{strategy.name, Attempt::other_server};
  try {
    const bool open = run(site, strategy, finding.attempt, probes_for(finding.attempt).front());
    finding.observed = open ? Verdict::open : Verdict::closed;
  } catch (const std::system_error& failure) {
    finding.obstacle = failure.code().message();
  }
  return finding;
}

}  // namespace keyhole::diagnostics
