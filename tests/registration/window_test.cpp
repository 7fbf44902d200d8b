#include "keyhole/registration/window.hpp"

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/seam/window_probe.hpp"
#include "support/connected.hpp"
#include "support/data.hpp"

namespace keyhole::test {
namespace {

class Windows : public testing::TestWithParam<Fabric> {
 protected:
  void SetUp() override {
    if (!GetParam().capabilities().narrow_windows) {
      EXPECT_EQ(error_of([&] { const Window none(link.domain(), WindowType::narrow); }),
                Errc::unsupported);
      GTEST_SKIP() << "the device has no windows";
    }
    parent = Region(link.domain(), page.bytes(), Access::bind | Access::local_write);
  }

  void TearDown() override { link.pair.disconnect(); }

  RemoteSlice bind(WindowType type, Access access = Access::remote_write) {
    if (!window) window = Window(link.domain(), type);
    const RemoteSlice slice = window.bind(link.pair.owner(), parent, bytes, access);
    EXPECT_TRUE(link.pair.round_trip());
    return slice;
  }

  bool write_lands(RemoteSlice slice) {
    const Bytes data = pattern(bytes.size(), ++seed);
    const bool survived = link.pair.write(data, slice);
    EXPECT_EQ(survived, static_cast<bool>(same_bytes(bytes, data)));
    return survived;
  }

  Pages page{1};
  Extent bytes = page.bytes().subspan(1000, 1000);
  Connected link{GetParam()};
  Region parent;
  Window window;
  std::uint64_t seed = 0;
};

TEST_P(Windows, AWideOneWorksFromEachBindToItsUnbind) {
  const RemoteSlice first = bind(WindowType::wide);
  EXPECT_TRUE(write_lands(first));
  EXPECT_TRUE(window.is_open());
  window.invalidate(link.pair.owner());
  EXPECT_FALSE(window.is_open());
  const RemoteSlice second = bind(WindowType::wide);
  EXPECT_NE(second.key, first.key);
  EXPECT_TRUE(write_lands(second));

  Recorder unbound;
  window.invalidate(link.pair.owner(), &unbound);
  ASSERT_TRUE(link.await(unbound));
  EXPECT_TRUE(unbound.seen[0].ok());
  EXPECT_FALSE(write_lands(second));
}

TEST_P(Windows, AnOldKeyDoesNotOpenANewBinding) {
  const RemoteSlice first = bind(WindowType::narrow);
  window.invalidate(link.pair.owner());
  // Two rounds in one batch, which a provider that reads keys at posting time must get right.
  window.bind(link.pair.owner(), parent, bytes, Access::remote_write);
  window.invalidate(link.pair.owner());
  EXPECT_TRUE(write_lands(bind(WindowType::narrow)));
  EXPECT_FALSE(write_lands(first));
}

TEST_P(Windows, ThePeerCanInvalidateANarrowOne) {
  const RemoteSlice slice = bind(WindowType::narrow);
  ASSERT_TRUE(link.pair.round_trip(slice.key));
  EXPECT_EQ(link.pair.invalidated(), slice.key);
  window.note_remote_invalidation();
  EXPECT_THROW(window.invalidate(link.pair.owner()), std::logic_error);
  EXPECT_FALSE(write_lands(slice));
}

TEST_P(Windows, ThePeerCannotInvalidateAWideOne) {
  EXPECT_FALSE(link.pair.round_trip(bind(WindowType::wide).key));
}

TEST_P(Windows, FreeingOneClosesIt) {
  const RemoteSlice slice = bind(WindowType::narrow);
  window = {};
  EXPECT_FALSE(write_lands(slice));
}

TEST_P(Windows, GrantOnlyTheirOwnDirection) {
  const RemoteSlice slice = bind(WindowType::narrow, Access::remote_read);
  std::ranges::copy(pattern(bytes.size(), 99), bytes.begin());
  Bytes copy(bytes.size());
  EXPECT_TRUE(link.pair.read(slice, copy));
  EXPECT_TRUE(same_bytes(copy, bytes));
  EXPECT_FALSE(write_lands(slice));
}

TEST_P(Windows, TheirParentGrantsNothingItself) { EXPECT_FALSE(write_lands(parent.remote(bytes))); }

TEST_P(Windows, CannotBeBoundToARegionThatForbidsIt) {
  parent = Region(link.domain(), page.bytes(), Access::local_write);
  window = Window(link.domain(), WindowType::narrow);
  Recorder bound;
  window.bind(link.pair.owner(), parent, bytes, Access::remote_write, &bound);
  ASSERT_TRUE(link.await(bound));
  EXPECT_FALSE(bound.seen[0].ok());
  EXPECT_TRUE(link.pair.owner().failed());
}

TEST_P(Windows, TheProbeFindsWhatAnOverstepFinds) {
  const Fabric& fabric = GetParam();
  const auto findings = fabric::probe_windows(fabric.kind, fabric.address, link.domain().pinning());
  EXPECT_TRUE(findings.invalidation_reported);
  EXPECT_EQ(findings.bounds_enforced, fabric.capabilities().window_bounds);
  EXPECT_EQ(link.pair.write(pattern(1), bind(WindowType::narrow).subslice(bytes.size(), 1)),
            !findings.bounds_enforced);
}

INSTANTIATE_TEST_SUITE_P(All, Windows, testing::ValuesIn(fabrics()), by_parameter);

}  // namespace
}  // namespace keyhole::test
