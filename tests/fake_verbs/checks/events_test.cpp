#include "fixture.hpp"

namespace rig {
namespace {

using Addresses = FakeTest;
using Injection = FakeTest;
using testing::ElementsAre;
using testing::IsEmpty;

auto is_event(ibv_event_type type) { return testing::Field(&ibv_async_event::event_type, type); }

int bind_to(End& end, const std::string& host, std::uint16_t port = 0) {
  sockaddr_in address = socket_address(host, port);
  end.create_id();
  return rdma_bind_addr(end.id.get(), reinterpret_cast<sockaddr*>(&address)) == 0 ? 0 : errno;
}

Event resolve(End& end, const std::string& host, std::uint16_t port = 1) {
  sockaddr_in address = socket_address(host, port);
  end.create_id();
  EXPECT_EQ(rdma_resolve_addr(end.id.get(), nullptr, reinterpret_cast<sockaddr*>(&address), 1), 0);
  return end.event();
}

TEST_F(Addresses, AWildcardListenerHearsEveryDevice) {
  control::load_profile_text(
      R"({"devices": [{"name": "a", "link": "RoCE"}, {"name": "b", "link": "iWARP"}]})");
  End listener;
  ASSERT_EQ(bind_to(listener, "0.0.0.0", 20049), 0);
  ASSERT_EQ(rdma_listen(listener.id.get(), 1), 0);
  for (const auto& [host, name] : {std::pair("127.0.1.1", "a"), std::pair("127.0.1.2", "b")}) {
    End client;
    End server;
    EXPECT_EQ(bind_to(server, host, 20049), EADDRINUSE);
    resolve(client, host, 20049);
    ibv_cq* const completions = ibv_create_cq(client.id->verbs, 1, nullptr, nullptr, 0);
    ibv_pd* const domain = ibv_alloc_pd(client.id->verbs);
    ibv_qp_init_attr attributes{
        .send_cq = completions, .recv_cq = completions, .qp_type = IBV_QPT_RC};
    rdma_conn_param offer{};
    ASSERT_EQ(rdma_resolve_route(client.id.get(), 1), 0);
    ASSERT_EQ(rdma_create_qp(client.id.get(), domain, &attributes), 0);
    ASSERT_EQ(rdma_connect(client.id.get(), &offer), 0);
    server.adopt(listener.expect(RDMA_CM_EVENT_CONNECT_REQUEST).id);
    EXPECT_STREQ(ibv_get_device_name(server.id->verbs->device), name);
    rdma_destroy_qp(client.id.get());
    ibv_destroy_cq(completions);
    ibv_dealloc_pd(domain);
  }
}

TEST_F(Addresses, ThatOfAnEfaResolvesToNoDevice) {
  const std::string host = use("efa");
  End client;
  const Event failure = resolve(client, host);
  EXPECT_EQ(failure.type, RDMA_CM_EVENT_ADDR_ERROR);
  EXPECT_EQ(failure.status, -ENODEV);
  int count = 0;
  ibv_free_device_list(ibv_get_device_list(&count));
  EXPECT_EQ(count, 1);
}

TEST_F(Addresses, ADeviceThatCannotReachItselfReachesOthers) {
  EXPECT_NO_THROW(Connection(use("no-self-connection")));
  Attempt attempt(control::address_of(0));
  attempt.connect();
  EXPECT_FALSE(readable(attempt.listener.channel->fd));
  EXPECT_FALSE(readable(attempt.client.channel->fd));
}

TEST_F(Addresses, ARequestThatNobodyTookIsRejectedWithItsListener) {
  Attempt attempt(use("mlx5"));
  attempt.connect();
  attempt.listener.id.reset();
  EXPECT_EQ(attempt.client.event().type, RDMA_CM_EVENT_REJECTED);
}

TEST_F(Injection, APortGoesDownAndComesUp) {
  const std::string host = use("mlx5");
  const Connection link(host);
  control::take_port_down(0);
  EXPECT_TRUE(readable(link.client.id->verbs->async_fd));
  EXPECT_THAT(link.client.async_events(), ElementsAre(is_event(IBV_EVENT_PORT_ERR)));
  ibv_port_attr port{};
  ASSERT_EQ(ibv_query_port(link.client.id->verbs, 1, &port), 0);
  EXPECT_EQ(port.state, IBV_PORT_DOWN);
  EXPECT_EQ(write_status(link, remote(*link.server.memory)), IBV_WC_RETRY_EXC_ERR);
  Attempt attempt(host);
  attempt.connect();
  EXPECT_EQ(attempt.client.event().type, RDMA_CM_EVENT_UNREACHABLE);
  control::bring_port_up(0);
  EXPECT_THAT(link.client.async_events(), ElementsAre(is_event(IBV_EVENT_PORT_ACTIVE)));
  EXPECT_NO_THROW(Connection{host});
}

TEST_F(Injection, OnlyIdsThatAreBoundToTheDeviceHearOfIt) {
  const Connection link(use("mlx5"));
  End wildcard;
  ASSERT_EQ(bind_to(wildcard, "0.0.0.0"), 0);
  control::change_address(0);
  control::remove_device(0);
  for (const End* end : {&link.listener, &link.client, &link.server}) {
    EXPECT_EQ(end->event().type, RDMA_CM_EVENT_ADDR_CHANGE);
    EXPECT_EQ(end->event().type, RDMA_CM_EVENT_DEVICE_REMOVAL);
    EXPECT_FALSE(readable(end->channel->fd));
  }
  EXPECT_FALSE(readable(wildcard.channel->fd));
}

TEST_F(Injection, AFailedDeviceCompletesNothing) {
  const Connection link(use("mlx5"));
  link.client.receive(one_byte(link.client));
  link.client.write({}, {});
  control::fail_device(0);
  EXPECT_THAT(link.client.async_events(), ElementsAre(is_event(IBV_EVENT_DEVICE_FATAL)));
  EXPECT_EQ(link.client.enter_error_state(), EIO);
  EXPECT_THAT(link.client.drain(), IsEmpty());
  EXPECT_EQ(ibv_alloc_pd(link.client.id->verbs), nullptr);
}

TEST_F(Injection, ARemovedDeviceHangsUpAndReturnsWithANewContext) {
  const std::string host = use("mlx5");
  const Connection link(host);
  ibv_context* const old = link.client.id->verbs;
  ibv_context** const keeps_it_open = rdma_get_devices(nullptr);
  control::remove_device(0);
  EXPECT_THAT(link.client.async_events(), ElementsAre(is_event(IBV_EVENT_DEVICE_FATAL)));
  EXPECT_EQ(errno, EIO);
  EXPECT_TRUE(readable(old->async_fd));
  EXPECT_TRUE(readable(link.client.completion_channel->fd));
  End early;
  EXPECT_EQ(resolve(early, host).type, RDMA_CM_EVENT_ADDR_ERROR);

  control::restore_device(0);
  const Connection again(host);
  EXPECT_NE(again.client.id->verbs, old);
  EXPECT_EQ(write_status(again, remote(*again.server.memory)), IBV_WC_SUCCESS);
  rdma_free_devices(keeps_it_open);
}

TEST_F(Injection, TheFirstMessageOvertakesALateEstablished) {
  for (const char* profile : {"mlx5", "cxgb4"}) {
    Attempt attempt(use(profile));
    control::hold_established();
    attempt.connect();
    attempt.take_request();
    attempt.server.receive(one_byte(attempt.server));
    attempt.accept();
    attempt.client.expect(RDMA_CM_EVENT_ESTABLISHED);
    attempt.client.send({});
    EXPECT_EQ(attempt.server.completion().status, IBV_WC_SUCCESS);
    EXPECT_FALSE(readable(attempt.server.channel->fd));
    control::release_established();
    EXPECT_EQ(attempt.server.event().type, RDMA_CM_EVENT_ESTABLISHED);
  }
}

}  // namespace
}  // namespace rig
