#include "connection.hpp"

#include <algorithm>
#include <span>

#include "scheduler.hpp"

namespace fake_verbs {
namespace {

using State = Id::State;

// InfiniBand's reasons for a rejection. iWARP gives an errno.
constexpr int invalid_service_id = 8;
constexpr int consumer_rejected = 28;

// The room for private data in InfiniBand's messages, all of which is delivered.
enum class Message : std::size_t { request = 56, reply = 196, rejection = 148 };

bool fits(const Id& id, Message message, std::size_t length) {
  return id.device()->is_iwarp() || length <= static_cast<std::size_t>(message);
}

std::vector<std::byte> as_delivered(const Id& id, Message message, const void* data,
                                    std::size_t length) {
  const std::span sent(static_cast<const std::byte*>(data), data != nullptr ? length : 0);
  std::vector<std::byte> bytes(sent.begin(), sent.end());
  if (!id.device()->is_iwarp()) bytes.resize(static_cast<std::size_t>(message));
  return bytes;
}

ReadDepths most_depths(const Device& device) {
  return {device.profile.limits.max_qp_rd_atom, device.profile.limits.max_qp_init_rd_atom};
}

ReadDepths swapped(ReadDepths depths) { return {depths.outbound, depths.inbound}; }

ReadDepths least(ReadDepths one, ReadDepths other) {
  return {std::min(one.inbound, other.inbound), std::min(one.outbound, other.outbound)};
}

std::optional<ReadDepths> depths_of(const Device& device, const rdma_conn_param& offer) {
  const ReadDepths most = most_depths(device);
  ReadDepths depths{offer.responder_resources, offer.initiator_depth};
  if (depths.inbound == RDMA_MAX_RESP_RES) depths.inbound = most.inbound;
  if (depths.outbound == RDMA_MAX_INIT_DEPTH) depths.outbound = most.outbound;
  if (depths.inbound > most.inbound || depths.outbound > most.outbound) return std::nullopt;
  if (device.profile.quirks.raises_outbound_depth) depths.outbound = std::max(depths.outbound, 1);
  return depths;
}

// As the side that accepts should use them.
ReadDepths depths_in_request(const Device& device, ReadDepths offered) {
  const ReadDepths most = most_depths(device);
  switch (device.profile.quirks.request_depths) {
    case RequestDepths::own_maxima: return swapped(most);
    case RequestDepths::own_inbound: return {.inbound = 0, .outbound = most.inbound};
    default: return swapped(offered);
  }
}

void set_depths(IdEvent& event, ReadDepths depths) {
  event.param.conn.responder_resources = static_cast<std::uint8_t>(depths.inbound);
  event.param.conn.initiator_depth = static_cast<std::uint8_t>(depths.outbound);
}

Id* listener_at(const Address& target) {
  Id* found = nullptr;
  live<Id>().each([&](Id& id) {
    const bool hears_all = id.local.is_wildcard() && !(id.local.is_ipv6() && id.ipv6_only);
    const bool hears = hears_all || (id.local.has_host_of(target) && id.device() != nullptr);
    if (id.state == State::listening && id.local.port == target.port && hears) found = &id;
  });
  return found;
}

void reject(Id& id, int reason, std::vector<std::byte> private_data = {}) {
  const Device& device = *id.device();
  const int number = device.profile.quirks.rejects_with_econnreset ? ECONNRESET : ECONNREFUSED;
  IdEvent event(id, RDMA_CM_EVENT_REJECTED, device.is_iwarp() ? -number : reason);
  event.private_data = std::move(private_data);
  id.notify(std::move(event));
  id.state = State::ended;
}

void send_request(Id& connector, const rdma_conn_param& offer) {
  const Device& own = *connector.device();
  // The kernel would give up after more than a minute.
  if (connector.local.has_host_of(connector.remote) && !own.profile.features.self_connection.works)
    return;
  Device* const target = connector.remote.device();
  if (target == nullptr || !target->has_link() || !own.has_link() ||
      target->profile.link != own.profile.link) {
    connector.state = State::ended;
    return connector.notify(RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
  }
  Id* const listener = listener_at(connector.remote);
  if (listener == nullptr) return reject(connector, invalid_service_id);

  Id& acceptor = live<Id>().create(nullptr, listener->context);
  if (acceptor.attach(*target) != 0) {
    live<Id>().destroy(acceptor);
    return reject(connector, consumer_rejected);
  }
  // Its own events wait behind the request, wherever the listener's go.
  acceptor.move_to(static_cast<IdChannel*>(listener->channel));
  acceptor.set_addresses(connector.remote, connector.local);
  acceptor.state = State::requested;
  acceptor.tos = connector.tos;
  acceptor.peer = &connector;
  connector.peer = &acceptor;

  IdEvent event(acceptor, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
  event.owner = listener;
  event.listen_id = listener;
  event.private_data =
      as_delivered(acceptor, Message::request, offer.private_data, offer.private_data_len);
  set_depths(event, depths_in_request(*target, connector.offered_depths));
  listener->notify(std::move(event));
}

void join_queue_pairs(Id& acceptor, Id& connector, ReadDepths accepted, int rnr_retries) {
  QueuePair& passive = *acceptor.queue_pair();
  QueuePair& active = *connector.queue_pair();
  const Device& device = passive.device();
  passive.peer = &active;
  active.peer = &passive;
  passive.traffic_class = active.traffic_class = connector.tos;
  // Each side says how often the other may retry.
  passive.rnr_retries = connector.offered_rnr_retries;
  active.rnr_retries = rnr_retries;
  passive.depths = accepted;
  if (device.profile.quirks.ignores_accept_depths) {
    passive.depths = most_depths(device);
    passive.depths.outbound = std::min(passive.depths.outbound, connector.offered_depths.inbound);
  }
  // On InfiniBand and RoCE the reply has the last word.
  active.depths = swapped(passive.depths);
  if (device.is_iwarp()) active.depths = least(active.depths, connector.offered_depths);
  passive.start();
  if (device.is_iwarp()) active.start();
}

void part(Id& id) {
  if (id.peer != nullptr) id.peer->peer = nullptr;
  id.peer = nullptr;
}

bool is_joined(const Id& id) {
  return id.peer != nullptr && id.state != State::requested && id.peer->state != State::requested;
}

void require_queue_pair(const Id& id, const rdma_conn_param* offer) {
  if (id.qp == nullptr || offer == nullptr)
    abort_with("connecting is implemented only with rdma_create_qp and with parameters");
}

}  // namespace

void confirm_connection(Id& id) {
  if (id.state != State::connecting) return;
  id.state = State::connected;
  if (id.qp != nullptr) id.queue_pair()->start();
  if (id.peer != nullptr) establish(*id.peer);
}

void establish(Id& acceptor) {
  if (acceptor.state != State::accepted) return;
  acceptor.established_is_held = the<LateEstablished>().holding;
  if (acceptor.established_is_held) return;
  acceptor.state = State::connected;
  acceptor.notify(RDMA_CM_EVENT_ESTABLISHED);
}

void end_connection(Id& id) {
  if (!is_joined(id)) return;
  for (Id* const end : {&id, id.peer}) {
    if (end->qp != nullptr && end->device()->is_iwarp()) end->queue_pair()->close();
    end->notify(RDMA_CM_EVENT_DISCONNECTED);
    if (end->state != State::removed) end->state = State::ended;
  }
  part(id);
}

void abandon_connection(Id& id) {
  if (id.peer == nullptr) return;
  if (is_joined(id)) return end_connection(id);
  // On iWARP the side that accepts finds out only when it does.
  if (id.state == State::requested || !id.device()->is_iwarp()) reject(*id.peer, consumer_rejected);
  part(id);
}

}  // namespace fake_verbs

using namespace fake_verbs;

int rdma_connect(rdma_cm_id* id, rdma_conn_param* conn_param) {
  const Lock lock;
  Id& connector = live<Id>().at(id);
  require_queue_pair(connector, conn_param);
  const std::optional<ReadDepths> depths = depths_of(*connector.device(), *conn_param);
  if (connector.state != Id::State::route_resolved || !depths ||
      !fits(connector, Message::request, conn_param->private_data_len))
    return fail_with(EINVAL);
  if (connector.device()->profile.quirks.connect_fails_at_once &&
      listener_at(connector.remote) == nullptr)
    return fail_with(ECONNREFUSED);
  connector.state = Id::State::connecting;
  connector.offered_depths = *depths;
  connector.offered_rnr_retries =
      std::min<int>(conn_param->rnr_retry_count, QueuePair::endless_retries);
  send_request(connector, *conn_param);
  return 0;
}

int rdma_accept(rdma_cm_id* id, rdma_conn_param* conn_param) {
  const Lock lock;
  Id& acceptor = live<Id>().at(id);
  require_queue_pair(acceptor, conn_param);
  const std::optional<ReadDepths> depths = depths_of(*acceptor.device(), *conn_param);
  if (acceptor.state != Id::State::requested || !depths ||
      acceptor.queue_pair()->phase != QueuePair::Phase::init ||
      !fits(acceptor, Message::reply, conn_param->private_data_len))
    return fail_with(EINVAL);
  if (!acceptor.device()->works()) return fail_with(EIO);
  Id* const connector = acceptor.peer;
  if (connector == nullptr || connector->qp == nullptr ||
      connector->queue_pair()->phase != QueuePair::Phase::init) {
    abandon_connection(acceptor);
    acceptor.state = Id::State::ended;
    return fail_with(ECONNRESET);
  }

  acceptor.state = Id::State::accepted;
  join_queue_pairs(acceptor, *connector, *depths,
                   std::min<int>(conn_param->rnr_retry_count, QueuePair::endless_retries));
  IdEvent event(*connector, RDMA_CM_EVENT_ESTABLISHED, 0);
  event.private_data = as_delivered(acceptor, Message::reply, conn_param->private_data,
                                    conn_param->private_data_len);
  // iWARP's connection manager gives the inbound depth as initiator_depth.
  const ReadDepths agreed = connector->queue_pair()->depths;
  set_depths(event, acceptor.device()->is_iwarp() ? swapped(agreed) : agreed);
  connector->notify(std::move(event));
  if (acceptor.device()->is_iwarp()) establish(acceptor);
  return 0;
}

int rdma_reject(rdma_cm_id* id, const void* private_data, uint8_t private_data_len) {
  const Lock lock;
  Id& acceptor = live<Id>().at(id);
  if (acceptor.state != Id::State::requested ||
      !fits(acceptor, Message::rejection, private_data_len))
    return fail_with(EINVAL);
  if (acceptor.peer != nullptr) {
    reject(*acceptor.peer, consumer_rejected,
           as_delivered(acceptor, Message::rejection, private_data, private_data_len));
  }
  acceptor.state = Id::State::ended;
  part(acceptor);
  return 0;
}

// On InfiniBand and RoCE the peer's queue pair carries on, until the peer calls this too.
int rdma_disconnect(rdma_cm_id* id) {
  const Lock lock;
  Id& known = live<Id>().at(id);
  if (known.device() == nullptr) return fail_with(EINVAL);
  if (!known.device()->works()) return fail_with(EIO);
  if (QueuePair* const queue_pair = known.queue_pair()) {
    if (queue_pair->phase == QueuePair::Phase::ready) the<Scheduler>().run(*queue_pair);
    if (!known.device()->is_iwarp()) queue_pair->fail();
  }
  if (!is_joined(known) && known.state != Id::State::ended) return fail_with(EINVAL);
  end_connection(known);
  return 0;
}
