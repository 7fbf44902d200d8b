// What each strategy does to keys and pins, seen from the peer and in the counters.

#include <linux/capability.h>
#include <sys/mman.h>

#include <list>
#include <map>
#include <set>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategy_registry.hpp"
#include "support/connected.hpp"
#include "support/data.hpp"

namespace keyhole::test {
namespace {

using namespace std::chrono_literals;

struct Bench : Connected {
  Bench(const Fabric& fabric, const std::string& name, std::optional<Pinning> pinning = {},
        StrategyTuning tuning = {.fmr_linger = 1h})
      : Connected(fabric, {.pinning = pinning}),
        choice(choose_strategy({name, Safety::none, tuning}, domain())),
        strategy(choice.create({domain(), pair.owner(), loop.loop(), registry, tuning})) {
    counters = {};
  }
  ~Bench() { pair.disconnect(); }

  Extent page(std::size_t index) const {
    return pages.bytes().subspan(index * page_size(), page_size());
  }

  Mapping& map(std::vector<Extent> extents, Direction direction = Direction::peer_writes) {
    std::error_code error;
    Mapping* mapping =
        strategy->map({lists.emplace_back(std::move(extents)), direction, 16}, error);
    throw_if(error);
    return *mapping;
  }

  void unmap(Mapping& mapping, std::size_t written = 0) {
    Recorder fenced;
    if (mapping.unmap({written}, fenced) == Mapping::Fence::pending) {
      ASSERT_TRUE(await(fenced));
      ASSERT_TRUE(fenced.seen[0].ok());
    }
  }

  // Returns the first segment.
  RemoteSlice use(std::vector<Extent> extents) {
    Mapping& mapping = map(std::move(extents));
    const RemoteSlice first = mapping.segments().front();
    unmap(mapping);
    return first;
  }

  bool accepts_write(RemoteSlice slice) {
    return pair.round_trip() && pair.write(pattern(1), slice);
  }

  Pages pages{64 * page_size()};
  MemoryRegistry registry;
  RegisteredMemory known{registry, pages.bytes()};
  std::list<std::vector<Extent>> lists;
  StrategyChoice choice;
  std::unique_ptr<Strategy> strategy;
};

class EveryStrategy : public testing::TestWithParam<FabricAndStrategy> {
 protected:
  Bench bench{GetParam().fabric, GetParam().strategy};
  const Exposure& stated = bench.choice.profile.exposure;
  Extent bytes = bench.page(1).subspan(1001, 1000);
};

TEST_P(EveryStrategy, LetsThePeerWriteAndRead) {
  const Bytes data = pattern(bytes.size());
  Mapping& target = bench.map({bytes});
  ASSERT_TRUE(bench.pair.round_trip() && bench.pair.write(data, target.segments().front()));
  bench.unmap(target, data.size());
  EXPECT_TRUE(same_bytes(bytes, data));

  Bytes copy(bytes.size());
  Mapping& source = bench.map({bytes}, Direction::peer_reads);
  ASSERT_TRUE(bench.pair.round_trip() && bench.pair.read(source.segments().front(), copy));
  bench.unmap(source);
  EXPECT_TRUE(same_bytes(copy, data));
  EXPECT_EQ(bench.counters.bytes_copied, GetParam().strategy == "bounce" ? 2 * data.size() : 0);
}

TEST_P(EveryStrategy, ReachesTheNextByteOnlyIfItSaysSo) {
  const RemoteSlice next = bench.map({bytes}).segments().front().subslice(bytes.size(), 1);
  EXPECT_EQ(bench.accepts_write(next), stated.reach != Exposure::Reach::exact_bytes);
}

TEST_P(EveryStrategy, OpensTheOtherDirectionOnlyIfItSaysSo) {
  const RemoteSlice source = bench.map({bytes}, Direction::peer_reads).segments().front();
  EXPECT_EQ(bench.accepts_write(source), stated.both_directions);
}

TEST_P(EveryStrategy, OutlivesTheCallOnlyIfItSaysSo) {
  EXPECT_EQ(bench.accepts_write(bench.use({bytes})),
            stated.until > Exposure::Until::just_after_completion);
}

TEST_P(EveryStrategy, LeavesNoKeyWhenItIsDestroyed) {
  const RemoteSlice slice = bench.map({bytes}).segments().front();
  ASSERT_TRUE(bench.accepts_write(slice));
  bench.strategy.reset();
  const bool made_at_creation = stated.reach == Exposure::Reach::address_space;
  EXPECT_EQ(bench.counters.deregistrations,
            bench.counters.registrations + (made_at_creation ? 1 : 0));
  EXPECT_FALSE(bench.accepts_write(slice));
}

TEST_P(EveryStrategy, NeverLetsThePeerWriteToReadOnlyMemory) {
  const Pages constant(1);
  ASSERT_EQ(::mprotect(constant.bytes().data(), page_size(), PROT_READ), 0);
  const RegisteredMemory known(bench.registry, constant.bytes());
  RemoteSlice slice;
  const std::error_code error = error_of(
      [&] { slice = bench.map({constant.bytes()}, Direction::peer_reads).segments().front(); });
  // A region that takes windows must be writable to the kernel, so the transport copies instead.
  if (error == Errc::unpinnable && GetParam().fabric.kind == fabric::Kind::verbs) return;
  ASSERT_FALSE(error);
  EXPECT_EQ(bench.accepts_write(slice), stated.reach == Exposure::Reach::staging);
}

TEST_P(EveryStrategy, HasClosedItsKeysOnceTheirMemoryIsForgotten) {
  Recorder fenced;
  Mapping& mapping = bench.map({bytes});
  const RemoteSlice slice = mapping.segments().front();
  ASSERT_TRUE(bench.accepts_write(slice));
  mapping.unmap({}, fenced);
  bench.known = {};
  const bool stays =
      stated.reach == Exposure::Reach::staging || stated.reach == Exposure::Reach::address_space;
  EXPECT_EQ(bench.pair.write(pattern(1), slice), stays);
}

TEST_P(EveryStrategy, KeepsNoRegistrationOfMemoryThatIsNotKnown) {
  if (stated.reach == Exposure::Reach::staging || stated.reach == Exposure::Reach::address_space) {
    Bytes unknown(100);
    bench.use({unknown});
    EXPECT_EQ(bench.counters.deregistrations, bench.counters.transient_registrations);
    return;
  }
  bench.use({bytes});
  ASSERT_TRUE(bench.pair.round_trip());
  bench.known = {};
  EXPECT_EQ(bench.counters.deregistrations, bench.counters.registrations);

  const RemoteSlice slice = bench.use({bytes});
  EXPECT_EQ(bench.counters.deregistrations, bench.counters.registrations);
  EXPECT_EQ(bench.counters.transient_registrations, GetParam().strategy == "physical" ? 0 : 1);
  EXPECT_FALSE(bench.accepts_write(slice));
}

INSTANTIATE_TEST_SUITE_P(All, EveryStrategy, testing::ValuesIn(fabrics_and_strategies()),
                         by_parameter);

class Mechanics : public testing::TestWithParam<Fabric> {
 protected:
  static bool has_windows() { return GetParam().capabilities().narrow_windows; }
};

TEST_P(Mechanics, PhysicalRegistersAndPinsOncePerIo) {
  if (!GetParam().can_pin()) GTEST_SKIP() << "this system cannot pin through io_uring";
  // With it, io_uring may not count pins. Verbs always do, and refuse a thread whose rights change.
  std::optional<WithoutCapability> accounted;
  if (GetParam().kind != fabric::Kind::verbs) accounted.emplace(CAP_IPC_LOCK);
  Bench bench(GetParam(), "physical", Pinning::pinned);
  const std::size_t before = pinned_bytes();
  for (std::uint64_t count = 1; count <= 10; ++count) {
    Mapping& mapping = bench.map({bench.pages.bytes().subspan(100, 4 * page_size())});
    EXPECT_EQ(pinned_bytes() - before, 5 * page_size());
    bench.unmap(mapping);
    EXPECT_EQ(pinned_bytes(), before);
    EXPECT_EQ(bench.counters.registrations, count);
    EXPECT_EQ(bench.counters.pins, count);
    EXPECT_EQ(bench.counters.deregistrations, count);
  }
}

TEST_P(Mechanics, TheOthersPinOncePerLongLivedRegion) {
  if (!GetParam().can_pin()) GTEST_SKIP() << "this system cannot pin through io_uring";
  for (const std::string name : {"bounce", "mw", "mw-async", "fmr", "frwr", "allphysical"}) {
    if (!find_strategy(name)->profile(GetParam().capabilities(), {})) continue;
    Bench bench(GetParam(), name, Pinning::pinned);
    for (int count = 0; count < 10; ++count) bench.use({bench.page(3)});
    EXPECT_EQ(bench.counters.pins, 1) << name;
  }
}

TEST_P(Mechanics, NoFrwrKeyRecursWithin255Binds) {
  if (!has_windows()) GTEST_SKIP() << "the device has no windows";
  Bench bench(GetParam(), "frwr");
  std::map<RemoteKey, int> last_use;
  for (int bind = 0; bind < 600; ++bind) {
    const auto [entry, fresh] = last_use.try_emplace(bench.use({bench.page(0)}).key, bind);
    ASSERT_TRUE(fresh || bind - std::exchange(entry->second, bind) > 255);
  }
  EXPECT_EQ(bench.counters.binds + bench.counters.fast_registrations, 600);
  EXPECT_EQ(bench.counters.local_invalidations, 600);
  EXPECT_EQ(bench.counters.registrations, 1);
}

TEST_P(Mechanics, MwAwaitsItsUnbindAndMwAsyncDoesNot) {
  if (!has_windows()) GTEST_SKIP() << "the device has no windows";
  for (const auto& [name, fence] :
       {std::pair("mw", Mapping::Fence::pending), {"mw-async", Mapping::Fence::passed}}) {
    Recorder fenced;
    Bench bench(GetParam(), name);
    EXPECT_EQ(bench.map({bench.page(0)}).unmap({}, fenced), fence);
    EXPECT_EQ(bench.counters.binds, 1);
    EXPECT_EQ(bench.counters.local_invalidations, 1);
  }
}

TEST_P(Mechanics, FmrReusesAMappingAndRemapsWhenThePoolIsFull) {
  Bench bench(GetParam(), "fmr", {}, {.fmr_pool_size = 2, .fmr_linger = 1h});
  const RemoteSlice first = bench.use({bench.page(0).subspan(10, 10)});
  EXPECT_EQ(bench.use({bench.page(0).subspan(99, 99)}).key, first.key);
  EXPECT_EQ(bench.counters.mapping_reuses, 1);
  bench.use({bench.page(1)});
  EXPECT_TRUE(bench.accepts_write(first));
  bench.use({bench.page(2)});
  EXPECT_EQ(bench.counters.remaps, 1);
  EXPECT_FALSE(bench.accepts_write(first));
}

TEST_P(Mechanics, FmrUnmapsAtItsWatermark) {
  Bench bench(GetParam(), "fmr", {}, {.fmr_watermark = 8, .fmr_linger = 1h});
  const RemoteSlice first = bench.use({bench.page(0)});
  for (std::size_t index = 1; index < 7; ++index) bench.use({bench.page(index)});
  EXPECT_EQ(bench.counters.deregistrations, 0);
  EXPECT_TRUE(bench.accepts_write(first));
  bench.use({bench.page(7)});
  EXPECT_EQ(bench.counters.watermark_flushes, 1);
  EXPECT_EQ(bench.counters.deregistrations, 8);
  EXPECT_FALSE(bench.accepts_write(first));
}

TEST_P(Mechanics, FmrUnmapsOnItsTimer) {
  Bench bench(GetParam(), "fmr", {}, {.fmr_linger = 20ms});
  const RemoteSlice slice = bench.use({bench.page(0)});
  EXPECT_EQ(bench.counters.deregistrations, 0);
  ASSERT_TRUE(bench.loop.run_until([&] { return bench.counters.timer_flushes == 1; }, patience));
  EXPECT_EQ(bench.counters.deregistrations, 1);
  EXPECT_FALSE(bench.accepts_write(slice));
}

TEST_P(Mechanics, IdleMappingsGiveWayWhenThePinBudgetIsShort) {
  if (!GetParam().can_pin()) GTEST_SKIP() << "this system cannot pin through io_uring";
  Bench bench(GetParam(), "fmr", Pinning::pinned);
  const PinLimit limit(pin_budget::used() + (2 * page_size()));
  for (std::size_t index = 0; index < 3; ++index) bench.use({bench.page(index)});
  EXPECT_EQ(bench.counters.deregistrations, 2);
  EXPECT_EQ(error_of([&] { bench.map({bench.pages.bytes()}); }), Errc::pin_limit);
}

TEST_P(Mechanics, IdleMappingsGiveWayToAnotherLoop) {
  if (!GetParam().can_pin()) GTEST_SKIP() << "this system cannot pin through io_uring";
  Bench idle(GetParam(), "fmr", Pinning::pinned);
  Bench wanting(GetParam(), "physical", Pinning::pinned);
  idle.use({idle.page(0)});
  const PinLimit limit(pin_budget::used());
  EXPECT_EQ(error_of([&] { wanting.map({wanting.page(0)}); }), Errc::pin_limit);
  ASSERT_TRUE(idle.loop.run_until([&] { return idle.counters.deregistrations == 1; }, patience));
  EXPECT_FALSE(error_of([&] { wanting.use({wanting.page(0)}); }));
}

TEST_P(Mechanics, RangesThatDoNotFitTogetherDoNotEvictEachOther) {
  if (!GetParam().can_pin()) GTEST_SKIP() << "this system cannot pin through io_uring";
  const Pages other(64 * page_size());
  Bench bench(GetParam(), "allphysical", Pinning::pinned);
  const RegisteredMemory known(bench.registry, other.bytes());
  const PinLimit limit(pin_budget::used() + (100 * page_size()));
  for (int round = 0; round < 5; ++round) {
    bench.use({bench.page(0)});
    bench.use({other.bytes().first(1)});
  }
  EXPECT_EQ(bench.counters.transient_registrations, 5);
  EXPECT_EQ(bench.counters.registrations, 6);
}

TEST_P(Mechanics, APageListGoesUnderOneKeyWhereTheDeviceHasThem) {
  const bool page_lists = GetParam().kind != fabric::Kind::verbs;
  for (const std::string name : {"physical", "fmr", "frwr"}) {
    if (name == "frwr" && !has_windows()) continue;
    Bench bench(GetParam(), name);
    const std::vector pages{bench.page(5).subspan(7), bench.page(1), bench.page(3).first(9)};
    Mapping& mapping = bench.map(pages);
    ASSERT_EQ(mapping.segments().size(), page_lists ? 1 : pages.size()) << name;

    const Bytes data = pattern(total_size(pages));
    std::span rest(data);
    for (const RemoteSlice& segment : mapping.segments()) {
      ASSERT_TRUE(bench.pair.round_trip() && bench.pair.write(rest.first(segment.length), segment));
      rest = rest.subspan(segment.length);
    }
    EXPECT_TRUE(same_bytes(flatten(pages), data)) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(All, Mechanics, testing::ValuesIn(fabrics()), by_parameter);

class SoftwareKeys : public testing::TestWithParam<Fabric> {};

TEST_P(SoftwareKeys, AreNotSequential) {
  Bench bench(GetParam(), "frwr");
  std::set<std::uint32_t> steps;
  for (std::uint32_t previous = 0, count = 0; count < 100; ++count) {
    const auto key = static_cast<std::uint32_t>(bench.use({bench.page(0)}).key);
    steps.insert(key - std::exchange(previous, key));
  }
  EXPECT_GT(steps.size(), 90);
}

TEST_P(SoftwareKeys, AllPhysicalReachesMemoryThatNoCallNamed) {
  Bench bench(GetParam(), "allphysical");
  Bytes unrelated(50'000);
  const Bytes data = pattern(unrelated.size());
  const RemoteSlice slice{bench.use({bench.page(0)}).key, 0, address_of(unrelated.data())};
  ASSERT_TRUE(bench.pair.write(data, slice));
  EXPECT_TRUE(same_bytes(unrelated, data));
  Bytes copy(data.size());
  ASSERT_TRUE(bench.pair.read(slice, copy));
  EXPECT_TRUE(same_bytes(copy, data));
}

TEST_P(SoftwareKeys, UnderAllPhysicalAnUnmappedAddressEndsOnlyTheConnection) {
  for (const bool writes : {true, false}) {
    Bench bench(GetParam(), "allphysical");
    const RemoteSlice nowhere{bench.use({bench.page(0)}).key, 0, 8};
    Bytes data(50'000);
    EXPECT_FALSE(writes ? bench.pair.write(data, nowhere) : bench.pair.read(nowhere, data));
    EXPECT_EQ(bench.pair.owner().failure(), Errc::access_violation);
  }
}

TEST_P(SoftwareKeys, OnlyWideOnesWorkOnASecondQueuePairOfTheDomain) {
  for (const auto& [name, wide] : {std::pair("mw", true), {"frwr", false}}) {
    Bench bench(GetParam(), name);
    const RemoteSlice slice = bench.map({bench.page(0)}).segments().front();
    ASSERT_TRUE(bench.pair.round_trip());
    const fabric::EndpointOptions own{.counters = &bench.peer_counters};
    fabric::EndpointOptions shared = own;
    shared.domain = bench.pair.owner().domain();
    const Fabric& fabric = GetParam();
    EXPECT_EQ(
        fabric::Pair(bench.loop, fabric.kind, fabric.address, shared, own).write(pattern(1), slice),
        wide);
    EXPECT_FALSE(
        fabric::Pair(bench.loop, fabric.kind, fabric.address, own, own).write(pattern(1), slice));
  }
}

INSTANTIATE_TEST_SUITE_P(Software, SoftwareKeys, testing::Values(loop_fabric(), iwarp_fabric()),
                         by_parameter);

}  // namespace
}  // namespace keyhole::test
