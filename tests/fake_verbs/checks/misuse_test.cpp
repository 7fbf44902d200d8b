#include "fixture.hpp"

namespace rig {
namespace {

// The statement runs in a child, so what it wakes or destroys does not matter to the fixture.
class MisuseDeathTest : public FakeTest {
 protected:
  ibv_mw* bound_window(ibv_mw_type type) {
    ibv_mw* const window = client.add_window(type);
    client.bind(window, parent, 0, 8);
    EXPECT_EQ(client.completion().status, IBV_WC_SUCCESS);
    return window;
  }

  void write_unsignalled(int count) const {
    ibv_send_wr request{.opcode = IBV_WR_RDMA_WRITE};
    while (count-- > 0) client.post(request);
  }

  std::string host = use("mlx5");
  Connection link{host, {.depth = 4}, {.depth = 4}};
  End& client = link.client;
  End& server = link.server;
  Memory& parent = client.add_memory(window_parent);
};

TEST_F(MisuseDeathTest, SendQueueOverrun) {
  write_unsignalled(4);
  EXPECT_DEATH(write_unsignalled(1), "misuse: a send queue of 4 entries was overrun");
}

TEST_F(MisuseDeathTest, SendSlotReusedBeforeALaterCompletionIsPolled) {
  write_unsignalled(3);
  EXPECT_EQ(write_status(link, remote(*server.memory)), IBV_WC_SUCCESS);
  write_unsignalled(4);
  EXPECT_THAT(client.drain(), testing::IsEmpty());
  EXPECT_DEATH(write_unsignalled(1), "slot was reused before its completion, or a later one");
}

TEST_F(MisuseDeathTest, ReceiveQueueOverrun) {
  for (int count = 0; count < 4; ++count) server.receive(one_byte(server));
  EXPECT_DEATH(server.receive(one_byte(server)), "a receive queue of 4 entries was overrun");
}

TEST_F(MisuseDeathTest, CompletionQueueOverrun) {
  const Connection small(host, {.completions = 1});
  small.client.write({}, {});
  EXPECT_DEATH((small.client.write({}, {}), small.client.drain()),
               "a completion queue of 1 entries was overrun");
}

TEST_F(MisuseDeathTest, BindOfABoundType2Window) {
  ibv_mw* const window = bound_window(IBV_MW_TYPE_2);
  EXPECT_DEATH((client.bind(window, parent, 0, 8), client.drain()),
               "type 2 window that is still bound");
}

TEST_F(MisuseDeathTest, SecondInvalidation) {
  const std::uint32_t key = bound_window(IBV_MW_TYPE_2)->rkey;
  client.invalidate(key);
  EXPECT_EQ(client.completion().status, IBV_WC_SUCCESS);
  EXPECT_DEATH((client.invalidate(key), client.drain()), "was invalidated already");
}

TEST_F(MisuseDeathTest, InvalidationAfterThatOfThePeer) {
  const std::uint32_t key = bound_window(IBV_MW_TYPE_2)->rkey;
  client.receive(one_byte(client));
  server.send_with_invalidate(one_byte(server), key);
  EXPECT_EQ(client.completion().invalidated_rkey, key);
  EXPECT_DEATH((client.invalidate(key), client.drain()), "was invalidated already");
}

TEST_F(MisuseDeathTest, UnbindWithNoRegion) {
  ibv_mw* const window = bound_window(IBV_MW_TYPE_1);
  ibv_mw_bind unbind{};
  EXPECT_DEATH(ibv_bind_mw(client.qp(), window, &unbind), "a bind names no region");
}

TEST_F(MisuseDeathTest, BindByTheWrongMeans) {
  ibv_send_wr request{.opcode = IBV_WR_BIND_MW};
  request.bind_mw = {client.add_window(IBV_MW_TYPE_1), 0, {.mr = parent.region.get()}};
  EXPECT_DEATH(client.post(request), "must be bound with ibv_bind_mw");
  request.bind_mw.mw = client.add_window(IBV_MW_TYPE_2);
  EXPECT_DEATH(client.post(request), "more of a key than its low byte");
}

TEST_F(MisuseDeathTest, ReadWithNoOutboundDepth) {
  const Connection shallow(host, {}, {.inbound_reads = 0});
  EXPECT_DEATH(shallow.client.read({}, {}), "outbound depth is 0");
}

TEST_F(MisuseDeathTest, ReadsBeyondThePeersInboundDepth) {
  const Connection uneven(use("siw"), {.inbound_reads = 1});
  uneven.server.read({}, {});
  EXPECT_DEATH(uneven.server.read({}, {}),
               "2 Reads at once are beyond the peer's inbound depth of 1");
}

TEST_F(MisuseDeathTest, BadElements) {
  std::array elements{one_byte(client), one_byte(client), one_byte(client)};
  ibv_send_wr request{.sg_list = elements.data(), .num_sge = 3, .opcode = IBV_WR_SEND};
  EXPECT_DEATH(client.post(request), "a request has 3 elements, and its queue allows 2");
  ibv_recv_wr receive{.sg_list = elements.data(), .num_sge = 2};
  ibv_recv_wr* refused = nullptr;
  EXPECT_DEATH(ibv_post_recv(client.qp(), &receive, &refused), "a receive has 2 elements");
  request.num_sge = 2;
  elements[1].length = 0;
  EXPECT_DEATH(client.post(request), "a length of 0");
  request.opcode = IBV_WR_RDMA_READ;
  elements[1].length = 1;
  const Connection narrow(use("cxgb4"));
  EXPECT_DEATH(narrow.client.post(request), "a Read has 2 elements, and the device allows 1");
}

TEST_F(MisuseDeathTest, BadInlineRequests) {
  EXPECT_DEATH(client.send(client.memory->slice(0, 65), IBV_SEND_INLINE),
               "65 bytes are inline, and the queue allows 64");
  EXPECT_DEATH(client.post({.opcode = IBV_WR_RDMA_READ, .send_flags = IBV_SEND_INLINE}),
               "a Read cannot be inline");
}

TEST_F(MisuseDeathTest, SendBeforeTheConnectionIsMade) {
  const Attempt attempt(host);
  EXPECT_DEATH(attempt.client.send({}), "before the connection was made");
}

TEST_F(MisuseDeathTest, ReceiveOnAQueuePairThatShares) {
  const Attempt attempt(host, {.shared_receives = true});
  ibv_recv_wr receive{};
  ibv_recv_wr* refused = nullptr;
  EXPECT_DEATH(ibv_post_recv(attempt.client.qp(), &receive, &refused), "has a shared queue");
  EXPECT_DEATH(ibv_destroy_srq(attempt.client.shared_receives.get()), "a queue pair uses");
}

TEST_F(MisuseDeathTest, CompletionEventNotAcknowledged) {
  client.drain();
  client.write({}, {});
  ibv_cq* source = nullptr;
  void* context = nullptr;
  ASSERT_EQ(ibv_get_cq_event(client.completion_channel.get(), &source, &context), 0);
  client.queue_pair.reset();
  EXPECT_DEATH(client.completions.reset(), "ibv_destroy_cq would wait for ever");
  EXPECT_DEATH(ibv_ack_cq_events(source, 2), "more events were acknowledged than were taken");
  ibv_ack_cq_events(source, 1);
}

TEST_F(MisuseDeathTest, AsynchronousEventNotAcknowledged) {
  EXPECT_EQ(write_status(link, {}), IBV_WC_REM_ACCESS_ERR);
  ibv_async_event event{};
  ASSERT_EQ(ibv_get_async_event(server.id->verbs, &event), 0);
  EXPECT_DEATH(server.queue_pair.reset(), "rdma_destroy_qp would wait for ever");
  ibv_ack_async_event(&event);
}

TEST_F(MisuseDeathTest, ConnectionRequestNotAcknowledged) {
  Attempt attempt(host);
  attempt.connect();
  rdma_cm_event* request = nullptr;
  ASSERT_EQ(rdma_get_cm_event(attempt.listener.channel.get(), &request), 0);
  EXPECT_DEATH(attempt.listener.id.reset(), "rdma_destroy_id would wait for ever");
  EXPECT_DEATH(rdma_migrate_id(attempt.listener.id.get(), server.channel.get()),
               "rdma_migrate_id would wait for ever");
  attempt.server.adopt(request->id);
  rdma_ack_cm_event(request);
}

TEST_F(MisuseDeathTest, DestroyingWhatIsInUse) {
  bound_window(IBV_MW_TYPE_1);
  EXPECT_DEATH(parent.region.reset(), "a region with a window bound to it");
  EXPECT_DEATH(client.domain.reset(), "a domain that has regions");
  EXPECT_DEATH(client.completions.reset(), "a queue that a queue pair uses");
  EXPECT_DEATH(client.completion_channel.reset(), "a channel that has completion queues");
  EXPECT_DEATH(client.id.reset(), "an id that has a queue pair");
  EXPECT_DEATH(client.channel.reset(), "a channel that has ids");
}

TEST_F(MisuseDeathTest, UsingWhatWasDestroyed) {
  ibv_mr* const region = parent.region.get();
  parent.region.reset();
  EXPECT_DEATH(ibv_dereg_mr(region), "the memory region was destroyed");
}

TEST_F(MisuseDeathTest, CompletionVectorOutOfRange) {
  EXPECT_DEATH(ibv_create_cq(client.id->verbs, 1, nullptr, nullptr, 16), "on vector 16, of 16");
}

TEST_F(MisuseDeathTest, QueuesOfAnotherContext) {
  ibv_context* const other = ibv_open_device(client.id->verbs->device);
  EXPECT_DEATH(ibv_create_cq(other, 1, nullptr, client.completion_channel.get(), 0),
               "a channel of another context");
  ibv_cq* const foreign = ibv_create_cq(other, 1, nullptr, nullptr, 0);
  client.queue_pair.reset();
  ibv_qp_init_attr attributes{.send_cq = foreign, .recv_cq = foreign, .qp_type = IBV_QPT_RC};
  EXPECT_DEATH(rdma_create_qp(client.id.get(), client.domain.get(), &attributes),
               "a queue of another context");
  EXPECT_DEATH(ibv_close_device(other), "ibv_close_device closes mlx5_0, which has objects left");
  ibv_destroy_cq(foreign);
  ibv_close_device(other);
}

TEST_F(MisuseDeathTest, DomainOutlivesTheLastIdOfARemovedDevice) {
  control::restore_device(0);
  rdma_free_devices(rdma_get_devices(nullptr));
  client.queue_pair.reset();
  server.queue_pair.reset();
  client.id.reset();
  server.id.reset();
  EXPECT_DEATH(link.listener.id.reset(), "librdmacm closes mlx5_0, which has objects left");
}

}  // namespace
}  // namespace rig
