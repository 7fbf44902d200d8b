#include <sys/mman.h>
#include <unistd.h>

#include <future>

#include "fixture.hpp"

namespace rig {
namespace {

using Execution = FakeTest;
using Keys = FakeTest;
using Naks = FakeTest;
using Pinning = FakeTest;
using Providers = FakeTest;

constexpr unsigned on_demand = all_access | IBV_ACCESS_ON_DEMAND;
constexpr std::size_t kib = 1024;

int errno_of(const void* result) { return result == nullptr ? errno : 0; }

TEST_F(Execution, ABufferIsReadLateUnlessItIsInline) {
  const Connection link(use("mlx5"));
  const Memory& source = *link.client.memory;
  const Memory& sink = *link.server.memory;
  link.server.receive(sink.slice(0, 1));
  link.server.receive(sink.slice(1, 1));
  source[0] = 'a';
  link.client.send(source.slice(0, 1), IBV_SEND_INLINE);
  link.client.send(source.slice(0, 1), 0);
  source[0] = 'b';
  EXPECT_EQ(link.server.drain().size(), 2);
  EXPECT_STREQ(&sink[0], "ab");
}

TEST_F(Execution, TheElementsOfARequestAreGathered) {
  const Connection link(use("mlx5"));
  const Memory& source = *link.client.memory;
  std::string("abcdef").copy(&source[0], 6);
  std::array elements{source.slice(4, 2), source.slice(0, 3)};
  link.server.receive(link.server.memory->slice(0, 8));
  link.client.post({.sg_list = elements.data(), .num_sge = 2, .opcode = IBV_WR_SEND});
  EXPECT_EQ(link.server.completion().byte_len, 5);
  EXPECT_STREQ(&(*link.server.memory)[0], "efabc");
}

TEST_F(Execution, TheSeedDecidesWhichQueuePairGoesFirst) {
  const Connection link(use("mlx5"));
  const Memory& own = *link.client.memory;
  const auto winners = [&] {
    std::string order;
    for (std::uint32_t seed = 0; seed < 16; ++seed) {
      control::set_seed(seed);
      own[0] = 'c';
      (*link.server.memory)[0] = 's';
      link.client.write(one_byte(link.client), remote(*link.server.memory));
      link.server.write(one_byte(link.server), remote(own));
      link.client.drain();
      link.server.drain();
      order += own[0];
    }
    return order;
  };
  const std::string order = winners();
  EXPECT_THAT(order, testing::AllOf(testing::HasSubstr("c"), testing::HasSubstr("s")));
  EXPECT_EQ(winners(), order);
}

TEST_F(Execution, ASleeperIsServedThoughTheSenderMakesNoFurtherCall) {
  const Connection link(use("mlx5"));
  link.server.receive(one_byte(link.server));
  link.server.drain();
  EXPECT_FALSE(readable(link.server.completion_channel->fd));
  auto sleeper = std::async(std::launch::async, [&] { return link.server.completion(); });
  link.client.send(one_byte(link.client), 0);
  EXPECT_EQ(sleeper.get().byte_len, 1);
}

TEST_F(Execution, AChannelIsReadableOnlyWhileThereIsWorkOrAnEvent) {
  const Connection link(use("mlx5"));
  ibv_comp_channel* const channel = link.client.completion_channel.get();
  ibv_cq* source = nullptr;
  void* context = nullptr;
  link.client.drain();
  link.client.post({.opcode = IBV_WR_RDMA_WRITE});
  EXPECT_TRUE(readable(channel->fd));
  EXPECT_EQ(ibv_get_cq_event(channel, &source, &context), -1);
  EXPECT_EQ(errno, EAGAIN);
  EXPECT_FALSE(readable(channel->fd));
}

TEST_F(Execution, WhatPassesIsCounted) {
  Connection link(use("mlx5"));
  control::reset_counts();
  link.client.add_memory(IBV_ACCESS_RELAXED_ORDERING);
  ibv_destroy_cq(ibv_create_cq(link.client.id->verbs, 1, nullptr, nullptr, 3));
  link.server.receive(one_byte(link.server));
  ibv_send_wr send{.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED};
  ibv_send_wr write{.next = &send, .opcode = IBV_WR_RDMA_WRITE};
  link.client.post({.next = &write, .opcode = IBV_WR_RDMA_WRITE});
  link.client.drain();
  const control::Counts counts = control::counts();
  EXPECT_THAT(counts.work_requests, testing::ElementsAre(testing::Pair(IBV_WR_RDMA_WRITE, 2),
                                                         testing::Pair(IBV_WR_SEND, 1)));
  EXPECT_EQ(counts.doorbells, 1);
  EXPECT_EQ(counts.inline_sends, 1);
  EXPECT_EQ(counts.receives, 1);
  EXPECT_EQ(counts.receive_doorbells, 1);
  EXPECT_EQ(counts.completions, 1);
  EXPECT_EQ(counts.registrations, 1);
  EXPECT_EQ(counts.access_flags, IBV_ACCESS_RELAXED_ORDERING);
  EXPECT_THAT(counts.completion_vectors, testing::ElementsAre(3));
}

TEST_F(Keys, Mlx5ReissuesAFreedKeyAndMlx4DoesNot) {
  for (const std::string profile : {"mlx5", "mlx4"}) {
    const Attempt attempt(use(profile));
    const std::uint32_t first = Memory(attempt.client.domain.get(), 0).region->rkey;
    EXPECT_EQ(Memory(attempt.client.domain.get(), 0).region->rkey == first, profile == "mlx5");
  }
}

TEST_F(Keys, AWindowEndsAtItsBounds) {
  for (const std::size_t outside : {99U, 200U}) {
    Connection link(use("mlx5"));
    const Memory& parent = link.server.add_memory(window_parent);
    ibv_mw* const window = link.server.add_window(IBV_MW_TYPE_2);
    link.server.bind(window, parent, 100, 100);
    link.server.completion();
    EXPECT_EQ(write_status(link, {parent.address(100), window->rkey}), IBV_WC_SUCCESS);
    EXPECT_EQ(write_status(link, {parent.address(199), window->rkey}), IBV_WC_SUCCESS);
    EXPECT_EQ(write_status(link, {parent.address(outside), window->rkey}), IBV_WC_REM_ACCESS_ERR);
  }
  EXPECT_EQ(control::counts().access_errors, 2);
}

TEST_F(Keys, AKeyIsOfNoUseInAnotherDomain) {
  const Connection link(use("mlx5"));
  EXPECT_EQ(write_status(link, remote(*link.client.memory)), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Keys, ARegionThatIsFreedTooEarlyFailsItsRequest) {
  const Connection link(use("mlx4"));
  link.client.write(one_byte(link.client), remote(*link.server.memory));
  link.client.memory->region.reset();
  EXPECT_EQ(link.client.completion().status, IBV_WC_LOC_PROT_ERR);
}

TEST_F(Keys, Mlx5NeedsTheCurrentKeyOfAWindowToBindIt) {
  Connection link(use("mlx5"));
  ibv_mw* const window = link.client.add_window(IBV_MW_TYPE_2);
  window->rkey = ibv_inc_rkey(window->rkey);
  link.client.bind(window, link.client.add_memory(window_parent), 0, 1);
  EXPECT_EQ(link.client.completion().status, IBV_WC_MW_BIND_ERR);
}

TEST_F(Keys, ThePeerCannotInvalidateAType1Window) {
  Connection link(use("mlx5"));
  ibv_mw* const window = link.server.add_window(IBV_MW_TYPE_1);
  link.server.bind(window, link.server.add_memory(window_parent), 0, 1);
  link.server.completion();
  link.server.receive(one_byte(link.server));
  link.client.send_with_invalidate({}, window->rkey);
  EXPECT_EQ(link.client.completion().status, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Keys, IrdmaBindsAType2WindowAsType1) {
  Connection link(use("irdma-roce"));
  ibv_mw* const window = link.client.add_window(IBV_MW_TYPE_2);
  ASSERT_NE(window, nullptr);
  link.client.bind(window, link.client.add_memory(window_parent), 0, 1);
  link.client.invalidate(window->rkey);
  EXPECT_EQ(link.client.completion().status, IBV_WC_SUCCESS);
  EXPECT_EQ(link.client.completion().status, IBV_WC_MW_BIND_ERR);
}

TEST_F(Keys, IrdmaRefusesAnEmptyWriteWithKey0) {
  const Connection link(use("irdma-roce"));
  link.client.write({}, remote(*link.server.memory));
  link.client.write({}, {});
  EXPECT_EQ(link.client.completion().status, IBV_WC_SUCCESS);
  EXPECT_EQ(link.client.completion().status, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Naks, AReceiveThatComesAfterTheSendIsTooLate) {
  const Connection link(use("mlx5"), {.rnr_retries = 7}, {.rnr_retries = 2});
  link.client.send({});
  link.server.receive(one_byte(link.server));
  EXPECT_EQ(link.client.completion().status, IBV_WC_RNR_RETRY_EXC_ERR);
  EXPECT_EQ(control::counts().rnr_naks, 3);
}

TEST_F(Naks, WithEndlessRetriesASendWaitsForTheSharedQueue) {
  const Connection link(use("mlx5"), {}, {.shared_receives = true, .rnr_retries = 7});
  link.client.send({});
  EXPECT_THAT(link.client.drain(), testing::IsEmpty());
  EXPECT_FALSE(readable(link.client.completion_channel->fd));
  link.server.receive(one_byte(link.server));
  EXPECT_TRUE(readable(link.client.completion_channel->fd));
  EXPECT_EQ(link.client.completion().status, IBV_WC_SUCCESS);
  EXPECT_EQ(control::counts().rnr_naks, 1);
}

TEST_F(Naks, AWaitingSendFailsWhenThePeerGoes) {
  Connection link(use("mlx5"), {}, {.rnr_retries = 7});
  link.client.send({});
  link.client.drain();
  link.server.queue_pair.reset();
  EXPECT_EQ(link.client.completion().status, IBV_WC_RETRY_EXC_ERR);
}

TEST_F(Naks, OnlyTheFirstAccessToAnOnDemandPageMeetsOne) {
  Connection link(use("mlx5"), {}, {.rnr_retries = 7});
  const Memory& paged = link.server.add_memory(on_demand);
  EXPECT_EQ(write_status(link, remote(paged)), IBV_WC_SUCCESS);
  EXPECT_EQ(write_status(link, remote(paged, 1)), IBV_WC_SUCCESS);
  EXPECT_EQ(control::counts().rnr_naks, 1);
}

TEST_F(Naks, WithoutRetriesOnlyAPrefetchedPageCanBeReached) {
  Connection link(use("mlx5"));
  const Memory& paged = link.server.add_memory(on_demand);
  ibv_sge first = paged.slice(0, 1);
  ASSERT_EQ(ibv_advise_mr(link.server.domain.get(), IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
                          IBV_ADVISE_MR_FLAG_FLUSH, &first, 1),
            0);
  EXPECT_EQ(control::counts().prefetches, 1);
  EXPECT_EQ(write_status(link, remote(paged)), IBV_WC_SUCCESS);
  EXPECT_EQ(write_status(link, remote(paged, paged.region->length - 1)), IBV_WC_RNR_RETRY_EXC_ERR);
}

TEST_F(Pinning, AnImplicitRegionReachesWhatIsMapped) {
  const Connection link(use("mlx5"), {}, {.rnr_retries = 7});
  const std::size_t pinned = control::pinned_bytes();
  ibv_mr* const everything =
      ibv_reg_mr_iova2(link.server.domain.get(), nullptr, SIZE_MAX, 0, on_demand);
  ASSERT_NE(everything, nullptr);
  EXPECT_EQ(control::pinned_bytes(), pinned);
  const Pages page(1);
  (*link.client.memory)[0] = 'x';
  EXPECT_EQ(
      write_status(link, {reinterpret_cast<std::uintptr_t>(page.bytes.data()), everything->rkey}),
      IBV_WC_SUCCESS);
  EXPECT_EQ(page.bytes[0], 'x');
  EXPECT_EQ(write_status(link, {0, everything->rkey}), IBV_WC_REM_ACCESS_ERR);
  ibv_dereg_mr(everything);
}

TEST_F(Pinning, AWriteToPinnedPagesThatTheProcessLostSucceeds) {
  const Connection link(use("mlx5"));
  ASSERT_EQ(::mprotect(&(*link.server.memory)[0], 1, PROT_NONE), 0);
  EXPECT_EQ(write_status(link, remote(*link.server.memory)), IBV_WC_SUCCESS);
}

TEST_F(Pinning, QueuesAreChargedWhereTheProviderPinsThem) {
  if (::getpagesize() != 4096) GTEST_SKIP() << "the figures are for pages of 4 KiB";
  const auto charge = [](const std::string& profile, std::uint32_t inline_data) {
    const Attempt attempt(use(profile),
                          {.depth = 512, .completions = 1024, .inline_data = inline_data});
    return control::pinned_bytes() - attempt.client.memory->region->length;
  };
  EXPECT_EQ(charge("mlx5", 60), (128 + 8 + 128) * kib);
  EXPECT_EQ(charge("mlx5", 61), (256 + 8 + 128) * kib);
  EXPECT_EQ(charge("rxe", 60), 0);
  EXPECT_EQ(control::pinned_bytes(), 0);
}

TEST_F(Pinning, TheLimitRefusesRegionsAndQueues) {
  for (const auto& [profile, for_queue] : {std::pair("mlx5", ENOMEM), std::pair("erdma-44", EIO)}) {
    control::set_memlock_limit(SIZE_MAX);
    const Attempt attempt(use(profile));
    const End& end = attempt.client;
    const auto register_byte = [&] {
      return ibv_reg_mr_iova2(end.domain.get(), &(*end.memory)[0], 1, 0, 0);
    };
    control::set_memlock_limit(control::pinned_bytes() + static_cast<std::size_t>(::getpagesize()));
    ibv_mr* const last = register_byte();
    ASSERT_NE(last, nullptr);
    EXPECT_EQ(errno_of(register_byte()), ENOMEM);
    EXPECT_EQ(errno_of(ibv_create_cq(end.id->verbs, 1, nullptr, nullptr, 0)), for_queue);
    control::set_memlock_limit(0);
    EXPECT_EQ(errno_of(register_byte()), EPERM);
    ibv_dereg_mr(last);
  }
}

TEST_F(Pinning, OnAnOldKernelForkSupportMustComeBeforeAnyRegion) {
  control::set_fork_status(IBV_FORK_DISABLED);
  EXPECT_EQ(ibv_fork_init(), 0);
  EXPECT_EQ(ibv_is_fork_initialized(), IBV_FORK_ENABLED);
  control::set_fork_status(IBV_FORK_DISABLED);
  const Attempt attempt(use("mlx5"));
  EXPECT_EQ(ibv_fork_init(), EINVAL);
  EXPECT_EQ(control::counts().fork_inits, 2);
  control::set_fork_status(IBV_FORK_UNNEEDED);
}

TEST_F(Providers, WhatIsAdvertisedIsNotWhatWorks) {
  ibv_device_attr limits{};
  Attempt broadcom(use("bnxt_re-44"));
  ASSERT_EQ(ibv_query_device(broadcom.client.id->verbs, &limits), 0);
  EXPECT_NE(limits.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B, 0);
  EXPECT_EQ(errno_of(broadcom.client.add_window(IBV_MW_TYPE_2)), EOPNOTSUPP);
  Attempt mellanox(use("mlx4"));
  ASSERT_EQ(ibv_query_device(mellanox.client.id->verbs, &limits), 0);
  EXPECT_EQ(limits.max_mw, 0);
  EXPECT_NE(mellanox.client.add_window(IBV_MW_TYPE_2), nullptr);
}

TEST_F(Providers, AChainIsPostedUpToASendWithInvalidateThatIsRefused) {
  for (const auto& [profile, error] :
       {std::pair("bnxt_re-44", EINVAL), std::pair("erdma-44", -EINVAL)}) {
    const Connection link(use(profile));
    ibv_send_wr second{.opcode = IBV_WR_SEND_WITH_INV, .send_flags = IBV_SEND_SIGNALED};
    ibv_send_wr first{
        .next = &second, .opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED};
    ibv_send_wr* refused = nullptr;
    EXPECT_EQ(ibv_post_send(link.client.qp(), &first, &refused), error);
    EXPECT_EQ(refused, &second);
    EXPECT_EQ(link.client.drain().size(), 1);
  }
}

TEST_F(Providers, TheSinkOfAReadNeedsRemoteWriteOnIwarp) {
  for (const auto& [profile, status] :
       {std::pair("irdma-iwarp", IBV_WC_LOC_PROT_ERR), std::pair("irdma-roce", IBV_WC_SUCCESS)}) {
    Connection link(use(profile));
    link.client.read(link.client.add_memory(IBV_ACCESS_LOCAL_WRITE).slice(0, 1),
                     remote(*link.server.memory));
    EXPECT_EQ(link.client.completion().status, status);
  }
}

TEST_F(Providers, TooMuchInlineDataIsRefused) {
  const std::string host = use("irdma-roce");
  EXPECT_NO_THROW(Attempt(host, {.inline_data = 101}));
  EXPECT_THROW(Attempt(host, {.inline_data = 102}), std::system_error);
}

TEST_F(Providers, Cxgb4RefusesTheErrorStateWhileItCloses) {
  for (const auto& [profile, error] : {std::pair("cxgb4", EINVAL), std::pair("irdma-iwarp", 0)}) {
    const Connection link(use(profile));
    link.client.receive(one_byte(link.client));
    ASSERT_EQ(rdma_disconnect(link.client.id.get()), 0);
    EXPECT_EQ(link.client.enter_error_state(), error);
    EXPECT_EQ(link.client.completion().status, IBV_WC_WR_FLUSH_ERR);
    EXPECT_EQ(link.client.enter_error_state(), 0);
  }
}

TEST_F(Providers, IrdmaIgnoresTheReadDepthsOfAnAccept) {
  const Connection link(use("irdma-iwarp"), {}, {.inbound_reads = 0});
  link.client.read(one_byte(link.client), remote(*link.server.memory));
  EXPECT_EQ(link.client.completion().status, IBV_WC_SUCCESS);
}

TEST_F(Providers, EachGivesOtherReadDepthsInARequest) {
  const auto depths = [](const std::string& profile, std::uint8_t outbound) {
    Attempt attempt(use(profile), {.inbound_reads = 3, .outbound_reads = outbound});
    attempt.connect();
    const rdma_conn_param offer = attempt.take_request().offer;
    return std::pair<int, int>(offer.responder_resources, offer.initiator_depth);
  };
  EXPECT_EQ(depths("mlx5", 0), std::pair(0, 3));
  EXPECT_EQ(depths("cxgb4", 0), std::pair(1, 3));
  EXPECT_EQ(depths("irdma-iwarp", 5), std::pair(0, 127));
  EXPECT_EQ(depths("erdma-44", 5), std::pair(128, 128));
}

}  // namespace
}  // namespace rig
