#include "keyhole/rpcrdma/diagnostics/audit/audit.hpp"

#include <gmock/gmock.h>

#include "keyhole/registration/region.hpp"
#include "keyhole/registration/strategy_registry.hpp"
#include "support/matrix.hpp"

namespace keyhole::test {
namespace {

using diagnostics::Attempt;
using diagnostics::Finding;
using diagnostics::Verdict;

// A strategy that says it is as safe as frwr, and has one flaw.
class Broken final : public Strategy, Mapping {
 public:
  Broken(const StrategyContext& context, Attempt flaw) : context_(context), flaw_(flaw) {}

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    const Extent io = request.runs.front();
    Extent opened = io;
    if (flaw_ == Attempt::neighbour_bytes) opened = {io.data(), io.size() + 1};
    if (flaw_ == Attempt::unrelated_memory) opened = context_.memory.find(io).value();
    const Access both = Access::remote_read | Access::remote_write;
    region_ = Region(context_.domain, opened,
                     flaw_ == Attempt::wrong_direction ? both : remote_access(request.direction));
    segments_ = {region_.remote(io)};
    if (flaw_ == Attempt::in_bounds) ++segments_.front().address;
    if (flaw_ == Attempt::after_timeout) {  // a key that nothing owns, so it outlives the strategy
      segments_.front().key = context_.domain.register_memory({&io, 1}, both, error).remote_key;
    }
    return this;
  }

  Fence unmap(const Outcome& /*outcome*/, Completer& /*fenced*/) override {
    if (flaw_ != Attempt::after_completion) region_ = {};
    return Fence::passed;
  }

 private:
  StrategyContext context_;
  Attempt flaw_;
  Region region_;
};

class Audit : public testing::TestWithParam<Fabric> {
 protected:
  std::vector<Finding> audit(const StrategyType& type) {
    return diagnostics::audit({GetParam().kind, GetParam().address}, GetParam().capabilities(),
                              type);
  }

  std::string observed(const char* name) {
    std::string row;
    for (const Finding& finding : audit(*find_strategy(name))) {
      EXPECT_EQ(finding.observed, finding.claimed)
          << name << ' ' << to_string(finding.attempt) << finding.obstacle;
      row += "o-?"[static_cast<int>(finding.observed)];
    }
    return row;
  }
};

class SoftwareAudit : public Audit {};

TEST_P(SoftwareAudit, ObservesExactlyWhatEachStrategyIsDesignedToOpen) {
  EXPECT_EQ(observed("bounce"), "oo-ooo-");
  EXPECT_EQ(observed("physical"), "o----o-");
  EXPECT_EQ(observed("mw"), "o----o-");
  EXPECT_EQ(observed("mw-async"), "oo---o-");
  EXPECT_EQ(observed("fmr"), "oo-ooo-");
  EXPECT_EQ(observed("frwr"), "o------");
  EXPECT_EQ(observed("allphysical"), "oo-oooo");
}

TEST_P(Audit, FindsNoStrategyMoreOpenThanItClaimsToBeOnTheDevice) {
  for (const StrategyType* type : strategy_types()) {
    if (!type->profile(GetParam().capabilities(), {})) continue;
    for (const Finding& finding : audit(*type))
      EXPECT_TRUE(finding.passes())
          << type->name << ' ' << to_string(finding.attempt) << finding.obstacle;
  }
}

TEST_P(Audit, FailsEachAttemptOnAStrategyThatIsBrokenThatWay) {
  for (const Attempt flaw : diagnostics::all_attempts) {
    // This flaw leaks a region, after which verbs cannot free its protection domain.
    if (flaw == Attempt::after_timeout && GetParam().kind == fabric::Kind::verbs) continue;
    SCOPED_TRACE(to_string(flaw));
    StrategyType type{.name = "broken"};
    type.profile = [](const Capabilities& /*device*/, const auto& options) {
      return find_strategy("frwr")->profile(loop_fabric().capabilities(), options);
    };
    type.create = [&](const StrategyContext& context) {
      return std::make_unique<Broken>(context, flaw);
    };
    const Finding finding = audit(type).at(static_cast<std::size_t>(flaw));
    EXPECT_FALSE(finding.passes());
    EXPECT_EQ(finding.observed, flaw == Attempt::in_bounds ? Verdict::closed : Verdict::open)
        << finding.obstacle;
  }
}

INSTANTIATE_TEST_SUITE_P(All, Audit, testing::ValuesIn(fabrics()), by_parameter);
INSTANTIATE_TEST_SUITE_P(Software, SoftwareAudit, testing::Values(loop_fabric(), iwarp_fabric()),
                         by_parameter);

}  // namespace
}  // namespace keyhole::test
