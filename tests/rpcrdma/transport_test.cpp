// Our requester with our responder, over every fabric and strategy.

#include <sys/mman.h>

#include <gmock/gmock.h>

#include "support/echo_rig.hpp"

namespace keyhole::test {
namespace {

using namespace std::chrono_literals;

class Transport : public testing::TestWithParam<FabricAndStrategy> {
 protected:
  static transport::RequesterOptions options() {
    return options_for(GetParam().fabric, GetParam().strategy);
  }
};

TEST_P(Transport, SendsEachFormOfMessage) {
  EchoRig rig(GetParam());
  const auto chunks = [&] {
    const Counters used = std::exchange(rig.counters, {});
    return std::array{used.read_chunks, used.write_chunks, used.long_calls, used.reply_chunks};
  };
  using Used = std::array<std::uint64_t, 4>;
  for (const std::size_t odd : {0U, 1U, 2U, 3U}) {
    EXPECT_TRUE(rig.echo(odd));
    EXPECT_EQ(chunks(), (Used{0, 0, 0, 0}));
    EXPECT_TRUE(rig.echo(70000 + odd));
    EXPECT_EQ(chunks(), (Used{1, 1, 0, 0}));
    EXPECT_TRUE(rig.echo(0, 9000 + odd));
    EXPECT_EQ(chunks(), (Used{0, 0, 1, 1}));
    EXPECT_TRUE(rig.echo(5000 + odd, 9000));
    EXPECT_EQ(chunks(), (Used{0, 1, 1, 1}));
  }
  EXPECT_TRUE(rig.echo(1, 700'000));  // more than the pool for Long messages
}

TEST_P(Transport, ASwitchTakesItsTurnAmongTheCallsAndMakesNone) {
  EchoRig rig(GetParam());
  ASSERT_TRUE(rig.echo(1));
  EchoCall before(70'000);
  EchoCall after(70'000);
  EchoCall switching(70'000);
  switching.new_strategy = GetParam().strategy;
  std::vector<std::error_code> endings;
  rig.client->submit(before);
  rig.client->switch_strategy("bounce", [&](std::error_code error) {
    EXPECT_EQ(std::pair(before.endings, after.endings), std::pair(1, 0));
    EXPECT_EQ(rig.info().strategy, "bounce");
    endings.push_back(error);
  });
  rig.client->switch_strategy("absent", [&](std::error_code error) { endings.push_back(error); });
  EXPECT_EQ(error_of([&] { rig.client->switch_strategy("", {}); }), Errc::invalid_option);
  EXPECT_TRUE(rig.echo(after));
  EXPECT_THAT(endings, testing::ElementsAre(std::error_code(), Errc::invalid_option));
  EXPECT_EQ(rig.server.counters().calls, 3);
  EXPECT_TRUE(rig.echo(switching));
  EXPECT_EQ(rig.info().strategy, GetParam().strategy);
}

TEST_P(Transport, CarriesScatteredMemoryAndCopiesOnlyWhatItMust) {
  const Pages memory(2 * MiB);
  std::ranges::copy(pattern(MiB), memory.bytes().begin());
  for (const std::size_t count : {16U, 17U, 300U}) {
    EchoRig rig(GetParam());
    const RegisteredMemory known(rig.memory, memory.bytes());
    EchoCall call(pieces_of(memory.bytes().subspan(1), count, 1001, 3000),
                  pieces_of(memory.bytes().subspan(MiB + count), count, 1001, 2000));
    EXPECT_TRUE(rig.echo(call)) << count;

    // `fmr` has one key for pieces with gaps, but still needs a segment for each.
    const std::string& name = GetParam().strategy;
    const bool one_segment = rig.info().profile.page_lists && name != "fmr";
    const bool gathered = count > (one_segment ? 256 : 16);
    const std::size_t copies = (gathered ? 1U : 0U) + (name == "bounce" ? 1U : 0U);
    EXPECT_EQ(rig.counters.bytes_copied, copies * 2 * count * 1001) << count;
    EXPECT_EQ(rig.counters.segments, one_segment || gathered ? 2 : 2 * count) << count;
  }
}

TEST_P(Transport, MovesLargePayloadsWithoutACopy) {
  EchoRig rig(GetParam());
  EXPECT_TRUE(rig.echo(MiB));
  EXPECT_EQ(rig.counters.bytes_copied, GetParam().strategy == "bounce" ? 2 * MiB : 0);
  EXPECT_EQ(rig.counters.bytes_buffered, 0);
  EXPECT_EQ(rig.server.counters().bytes_buffered, 0);
}

TEST_P(Transport, SendsFromReadOnlyMemory) {
  if (!GetParam().fabric.can_pin()) GTEST_SKIP() << "this system cannot pin through io_uring";
  auto pinned = options();
  pinned.pinning = Pinning::pinned;
  const Pages constant(20'000);
  std::ranges::copy(pattern(constant.bytes().size()), constant.bytes().begin());
  ASSERT_EQ(::mprotect(constant.bytes().data(), constant.bytes().size(), PROT_READ), 0);
  Bytes target(constant.bytes().size());
  EchoRig rig(GetParam().fabric, pinned);
  EchoCall call({constant.bytes()}, {target});
  EXPECT_TRUE(rig.echo(call));
}

TEST_P(Transport, UsesRemoteInvalidationOnlyIfEveryKeyAllowsItAndBothAgree) {
  for (const auto& [client, server] : {std::pair(true, true), {false, true}, {true, false}}) {
    auto asked = options();
    asked.strategy.remote_invalidation = client;
    EchoRig rig(GetParam().fabric, asked, {.remote_invalidation = server});
    Bytes small(8);
    Bytes large(9000);
    EchoCall one_key({small}, {large});
    rig.client->submit(one_key);
    ASSERT_TRUE(rig.await(one_key));
    ASSERT_FALSE(one_key.error);

    const bool offered = client && GetParam().strategy == "frwr";
    EXPECT_EQ(rig.info().remote_invalidation, offered);
    EXPECT_EQ(rig.counters.remote_invalidations, offered && server ? 1 : 0);
    EXPECT_TRUE(rig.echo(9000));  // two keys, so the client invalidates both
    EXPECT_EQ(rig.counters.local_invalidations + rig.counters.remote_invalidations,
              rig.counters.binds + rig.counters.fast_registrations);
  }
}

TEST_P(Transport, ATimedOutCallsMemoryIsNotTouchedAgain) {
  Pages memory(100'000);
  EchoRig rig(GetParam().fabric, options(), {}, 2s);
  const RegisteredMemory known(rig.memory, memory.bytes());
  Bytes source = pattern(memory.bytes().size());
  EchoCall call({source}, {memory.bytes()});
  ASSERT_TRUE(rig.echo(1));

  rig.service.holding = true;
  rig.client->submit(call);
  ASSERT_TRUE(rig.await([&] { return !rig.service.held.empty(); }));
  ASSERT_TRUE(rig.await(call));
  EXPECT_EQ(call.error, std::errc::timed_out);
  EXPECT_EQ(rig.counters.deregistrations, rig.counters.registrations);
  EXPECT_EQ(rig.counters.local_invalidations, 0);

  rig.service.holding = false;
  rig.service.answer_all();
  EXPECT_TRUE(rig.echo(70000));  // on a new connection
  EXPECT_EQ(rig.counters.connections, 2);
  EXPECT_EQ(call.endings, 1);
  EXPECT_TRUE(same_bytes(memory.bytes(), Bytes(memory.bytes().size())));
}

TEST_P(Transport, WorksWithinASmallPinBudgetByWaiting) {
  if (!GetParam().fabric.can_pin()) GTEST_SKIP() << "this system cannot pin through io_uring";
  const bool server_pins = GetParam().fabric.kind == fabric::Kind::verbs;
  auto pinned = options();
  pinned.pinning = Pinning::pinned;
  {
    EchoRig rig(GetParam().fabric, pinned, {.credits = 16, .staging_limit = 256 * KiB});
    ASSERT_TRUE(rig.echo(120'000));
    const PinLimit limit(pin_budget::used() + (server_pins ? MiB : 600 * KiB));

    EXPECT_TRUE(echo_together(rig, 24, 120'000));
    EXPECT_GT(rig.counters.pin_waits, 0);
  }
  EXPECT_EQ(pin_budget::used(), 0);
}

INSTANTIATE_TEST_SUITE_P(All, Transport, testing::ValuesIn(fabrics_and_strategies()), by_parameter);

class Connection : public testing::TestWithParam<Fabric> {
 protected:
  transport::RequesterOptions options = options_for(GetParam());
};

TEST_P(Connection, TakesTheSmallerInlineSizeAndWorksAtEverySizeAroundIt) {
  for (const auto& [client, server] : {std::pair(1024U, 8192U), {8192U, 2048U}}) {
    options.inline_size = client;
    EchoRig rig(GetParam(), options, {.inline_size = server});
    const std::size_t agreed = std::min(client, server);
    for (std::size_t size = agreed - 140; size < agreed - 60; ++size) {
      ASSERT_TRUE(rig.echo(size)) << size;
      ASSERT_TRUE(rig.echo(5, size)) << size;
    }
    EXPECT_EQ(rig.info().call_inline, agreed);
    EXPECT_EQ(rig.info().reply_inline, agreed);
    for (const std::uint64_t used :
         {rig.counters.read_chunks, rig.counters.long_calls, rig.counters.reply_chunks}) {
      EXPECT_THAT(used, testing::AllOf(testing::Gt(0), testing::Lt(80)));
    }
  }
}

TEST_P(Connection, HasOneCallInFlightAtFirstAndThenAsManyAsGranted) {
  EchoRig rig(GetParam(), options, {.credits = 5});
  rig.service.holding = true;
  std::deque<EchoCall> calls;
  for (int count = 0; count < 11; ++count) rig.client->submit(calls.emplace_back(10));
  std::uint64_t sent = 0;
  for (const std::size_t expected : {1U, 5U, 5U}) {
    ASSERT_TRUE(rig.await([&] { return rig.service.held.size() == expected; }));
    EXPECT_EQ(rig.counters.calls, sent += expected);
    rig.service.answer_all();
  }
  ASSERT_TRUE(rig.await([&] { return std::ranges::all_of(calls, &EchoCall::endings); }));
  for (const EchoCall& call : calls) EXPECT_TRUE(call.echoed());
}

TEST_P(Connection, QueuesCallsThatOutgrowTheServersStagingMemory) {
  EchoRig rig(GetParam(), options, {.staging_limit = 512 * KiB});
  EXPECT_TRUE(echo_together(rig, 20, 100'000));
  EchoCall never_fits(400'000);
  EXPECT_FALSE(rig.echo(never_fits));
  EXPECT_EQ(never_fits.error, Errc::message_too_large);
  EXPECT_TRUE(rig.echo(100'000));
  EXPECT_EQ(rig.counters.connections, 1);
}

TEST_P(Connection, ACancelledCallWaitsForItsReply) {
  EchoRig rig(GetParam(), options);
  EchoCall sent(9000);
  EchoCall queued(9000);
  sent.operation = queued.operation = io::new_operation_id();
  rig.service.holding = true;
  rig.client->submit(sent);
  rig.client->submit(queued);
  ASSERT_TRUE(rig.await([&] { return !rig.service.held.empty(); }));

  rig.client->cancel(sent.operation);
  EXPECT_EQ(queued.error, std::errc::operation_canceled);
  EXPECT_EQ(sent.endings, 0);
  rig.service.answer_all();
  ASSERT_TRUE(rig.await(sent));
  EXPECT_EQ(sent.error, std::errc::operation_canceled);
}

TEST_P(Connection, ACancelledCallWithNoReplyDropsTheConnection) {
  EchoRig rig(GetParam(), options);
  EchoCall call(9000);
  call.operation = io::new_operation_id();
  rig.service.holding = true;
  rig.client->submit(call);
  ASSERT_TRUE(rig.await([&] { return !rig.service.held.empty(); }));
  rig.client->cancel(call.operation);
  ASSERT_TRUE(rig.await(call));
  EXPECT_EQ(call.error, std::errc::operation_canceled);
  EXPECT_EQ(rig.counters.deregistrations, rig.counters.registrations);

  EXPECT_EQ(rig.server.connection_count(), 1);  // until its service lets go
  rig.service.answer_all();
  EXPECT_TRUE(rig.await([&] { return rig.server.connection_count() == 0; }));
}

TEST_P(Connection, ReportsWhatTheServerRejects) {
  EchoRig rig(GetParam(), options);
  const auto error_for = [&](rpc::Procedure procedure, std::size_t size, bool truncate = false) {
    EchoCall call(size);
    call.procedure = procedure;
    if (truncate) call.arguments.resize(call.arguments.size() - xdr::unit);
    rig.echo(call);
    return call.error;
  };
  const auto [program, version, number] = echo_procedure;
  EXPECT_EQ(error_for({100227, 3, 0}, 9000), rpc::Rejection::program_unavailable);
  EXPECT_EQ(error_for({program, 2, number}, 0), rpc::Rejection::program_mismatch);
  EXPECT_EQ(error_for(echo_procedure, 0, true), rpc::Rejection::garbage_arguments);
  EXPECT_EQ(error_for({program, version, 2}, 9000), Errc::message_too_large);  // not eligible
  EXPECT_EQ(error_for(echo_procedure, 2 * MiB), Errc::message_too_large);
  EXPECT_EQ(rig.counters.connections, 1);
}

TEST_P(Connection, LowersItsCreditsAndThenFailsAsThePinBudgetShrinks) {
  if (!GetParam().can_pin()) GTEST_SKIP() << "this system cannot pin through io_uring";
  options.pinning = Pinning::pinned;
  // The server shares the budget, and on an adapter its queues are charged too.
  const auto credits_within = [&](std::size_t bytes) {
    const PinLimit limit(bytes);
    EchoRig rig(GetParam(), options);
    EXPECT_TRUE(rig.echo(9000));
    return rig.info().credits;
  };
  const std::size_t tight = credits_within(576 * KiB) < 16 ? 576 * KiB : 512 * KiB;
  const PinLimit limit(tight);
  EchoRig rig(GetParam(), options);
  EXPECT_TRUE(rig.echo(9000));
  EXPECT_LT(rig.info().credits, 16);
  EchoCall too_large(600 * KiB);
  EXPECT_FALSE(rig.echo(too_large));
  EXPECT_EQ(too_large.error, Errc::pin_limit);
  EXPECT_TRUE(rig.echo(9000));
}

TEST_P(Connection, CallsThatALostConnectionNeverSawGoOnTheNext) {
  EchoRig rig(GetParam(), options);
  EchoCall lost(9000);
  EchoCall queued(9000);
  lost.operation = io::new_operation_id();
  rig.service.holding = true;
  rig.client->submit(lost);
  rig.client->submit(queued);
  ASSERT_TRUE(rig.await([&] { return !rig.service.held.empty(); }));
  rig.service.holding = false;
  rig.client->cancel(lost.operation);
  ASSERT_TRUE(rig.await(queued));
  EXPECT_TRUE(queued.echoed());
  EXPECT_EQ(rig.counters.connections, 2);
}

INSTANTIATE_TEST_SUITE_P(All, Connection, testing::ValuesIn(fabrics()), by_parameter);

TEST(Timeouts, TheLongestWaitsForEver) {
  EchoRig rig(iwarp_fabric(), options_for(iwarp_fabric()), {}, Duration::max());
  rig.client->set_recovery({.patience = Duration::max()});
  EXPECT_TRUE(rig.echo(9000));
  EXPECT_EQ(rig.counters.connections, 1);
}

TEST(PinBudget, ACallWaitsForAsLongAsAnotherConnectionsCallHoldsIt) {
  if (!loop_fabric().can_pin()) GTEST_SKIP() << "this system cannot pin through io_uring";
  auto options = options_for(loop_fabric(), "physical");
  options.pinning = Pinning::pinned;
  EchoRig holder(loop_fabric(), options);
  EchoRig waiter(loop_fabric(), options);
  ASSERT_TRUE(holder.echo(1) && waiter.echo(1));
  const PinLimit limit(pin_budget::used() + (250 * KiB));
  EchoCall held(100 * KiB);
  holder.service.holding = true;
  holder.client->submit(held);
  ASSERT_TRUE(holder.await([&] { return !holder.service.held.empty(); }));

  EchoCall waiting(100 * KiB);
  waiter.client->submit(waiting);
  ASSERT_TRUE(waiter.await([&] { return waiter.counters.pin_waits > 40 || waiting.endings > 0; }));
  holder.service.answer_all();
  ASSERT_TRUE(holder.await(held) && waiter.await(waiting));
  EXPECT_TRUE(waiting.echoed());
}

}  // namespace
}  // namespace keyhole::test
