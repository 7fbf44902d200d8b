#include "id.hpp"

#include "connection.hpp"
#include "scheduler.hpp"
#include "shared_contexts.hpp"

namespace fake_verbs {
namespace {

// The RDMA port space is apart from that of TCP, so any port will do.
struct EphemeralPorts {
  static constexpr std::uint16_t first = 32768;
  static constexpr std::uint16_t count = 28232;
  unsigned issued = 0;
};

bool is_taken(const Address& wanted) {
  bool taken = false;
  live<Id>().each([&](const Id& other) {
    taken |= other.holds_port && other.local.port == wanted.port &&
             (other.local.has_host_of(wanted) || other.local.is_wildcard() || wanted.is_wildcard());
  });
  return taken;
}

int bind_id(Id& id, Address address) {
  if (id.state != Id::State::idle) return EINVAL;
  Device* const device = address.device();
  // As in the kernel, a loopback address that no device has can be bound all the same.
  if (device == nullptr && !address.is_wildcard() && !address.is_loopback()) return ENODEV;
  const bool any_port = address.port == 0;
  for (unsigned tries = 0; address.port == 0 || is_taken(address); ++tries) {
    if (!any_port || tries == EphemeralPorts::count) return EADDRINUSE;
    address.port = static_cast<std::uint16_t>(
        EphemeralPorts::first + the<EphemeralPorts>().issued++ % EphemeralPorts::count);
  }
  if (const int failure = device != nullptr ? id.attach(*device) : 0; failure != 0) return failure;
  id.set_addresses(address, {});
  id.holds_port = true;
  id.state = Id::State::bound;
  return 0;
}

int resolve_address(Id& id, const sockaddr* source, const Address& target) {
  const Device* const device = target.device();
  if (device == nullptr) {
    id.notify(RDMA_CM_EVENT_ADDR_ERROR, -ENODEV);
    return 0;
  }
  if (id.state == Id::State::idle) {
    std::optional<Address> own = source != nullptr ? Address::from(*source) : std::nullopt;
    if (!own || own->is_wildcard()) own = Address::own(device->index);
    if (const int failure = bind_id(id, *own); failure != 0) return failure;
  }
  if (id.state != Id::State::bound || id.device() == nullptr) return EINVAL;
  id.set_addresses(id.local, target);
  id.state = Id::State::address_resolved;
  id.notify(RDMA_CM_EVENT_ADDR_RESOLVED);
  return 0;
}

int result_of(int failure) { return failure == 0 ? 0 : fail_with(failure); }

void require_channel(const Id& id) {
  if (id.channel == nullptr) abort_with("an id without a channel can only be bound");
}

}  // namespace

IdEvent::IdEvent(Id& about, rdma_cm_event_type type, int code)
    : rdma_cm_event{.id = &about, .event = type, .status = code}, owner(&about) {}

Id::Id(IdChannel* events, void* user_context)
    : rdma_cm_id{.context = user_context, .ps = RDMA_PS_TCP, .qp_type = IBV_QPT_RC} {
  move_to(events);
}

Id::~Id() {
  abandon_connection(*this);
  for (const IdEvent& unseen : withdraw_events()) {
    if (unseen.event == RDMA_CM_EVENT_CONNECT_REQUEST) live<Id>().destroy(live<Id>().at(unseen.id));
  }
  move_to(nullptr);
  if (attached_ != nullptr) the<SharedContexts>().release(*attached_);
}

int Id::attach(Device& device) {
  attached_ = the<SharedContexts>().acquire(device);
  if (attached_ == nullptr) return errno;
  verbs = &attached_->context;
  port_num = 1;
  return 0;
}

void Id::set_addresses(const Address& own, const Address& other) {
  local = own;
  remote = other;
  local.store(route.addr.src_storage);
  remote.store(route.addr.dst_storage);
}

void Id::move_to(IdChannel* events) {
  std::deque<IdEvent> queued = withdraw_events();
  if (channel != nullptr) --static_cast<IdChannel*>(channel)->users;
  channel = events;
  if (events == nullptr) return;
  ++events->users;
  for (IdEvent& unseen : queued) events->events.push(std::move(unseen));
}

void Id::notify(IdEvent news) const {
  if (channel != nullptr && state != State::removed)
    static_cast<IdChannel*>(channel)->events.push(std::move(news));
}

std::deque<IdEvent> Id::withdraw_events() {
  if (channel == nullptr) return {};
  return static_cast<IdChannel*>(channel)->events.withdraw(
      [this](const IdEvent& queued) { return queued.owner == this; });
}

}  // namespace fake_verbs

using namespace fake_verbs;

rdma_event_channel* rdma_create_event_channel() {
  const Lock lock;
  if (the<Devices>().all().empty()) return refuse(ENODEV);
  IdChannel& channel = live<IdChannel>().create();
  if (channel.fd >= 0) return &channel;
  live<IdChannel>().destroy(channel);
  return refuse(EMFILE);
}

void rdma_destroy_event_channel(rdma_event_channel* channel) {
  const Lock lock;
  const IdChannel& known = live<IdChannel>().at(channel);
  if (known.users != 0) misuse("rdma_destroy_event_channel of a channel that has ids");
  live<IdChannel>().destroy(known);
}

int rdma_get_cm_event(rdma_event_channel* channel, rdma_cm_event** event) {
  Lock lock;
  std::optional<IdEvent> queued = live<IdChannel>().at(channel).events.take(lock);
  if (!queued) return -1;
  IdEvent& taken = live<IdEvent>().create(std::move(*queued));
  if (!taken.private_data.empty()) {
    taken.param.conn.private_data = taken.private_data.data();
    taken.param.conn.private_data_len = static_cast<std::uint8_t>(taken.private_data.size());
  }
  taken.owner->unacknowledged.add();
  if (taken.event == RDMA_CM_EVENT_CONNECT_REQUEST)
    live<Id>().at(taken.id).move_to(static_cast<IdChannel*>(channel));
  if (taken.event == RDMA_CM_EVENT_ESTABLISHED) confirm_connection(*taken.owner);
  *event = &taken;
  return 0;
}

int rdma_ack_cm_event(rdma_cm_event* event) {
  const Lock lock;
  const IdEvent& taken = live<IdEvent>().at(event);
  taken.owner->unacknowledged.acknowledge(1);
  live<IdEvent>().destroy(taken);
  return 0;
}

int rdma_create_id(rdma_event_channel* channel, rdma_cm_id** id, void* context,
                   rdma_port_space ps) {
  const Lock lock;
  if (ps != RDMA_PS_TCP) abort_with("only RDMA_PS_TCP is implemented");
  if (the<Devices>().all().empty()) return fail_with(ENODEV);
  *id = &live<Id>().create(channel != nullptr ? &live<IdChannel>().at(channel) : nullptr, context);
  return 0;
}

int rdma_destroy_id(rdma_cm_id* id) {
  Lock lock;
  const Id& known = live<Id>().at(id);
  if (known.qp != nullptr) misuse("rdma_destroy_id of an id that has a queue pair");
  known.unacknowledged.await(lock, "rdma_destroy_id");
  live<Id>().destroy(known);
  return 0;
}

int rdma_migrate_id(rdma_cm_id* id, rdma_event_channel* channel) {
  Lock lock;
  Id& known = live<Id>().at(id);
  known.unacknowledged.await(lock, "rdma_migrate_id");
  known.move_to(&live<IdChannel>().at(channel));
  return 0;
}

int rdma_set_option(rdma_cm_id* id, int level, int optname, void* optval, size_t optlen) {
  const Lock lock;
  Id& known = live<Id>().at(id);
  if (level != RDMA_OPTION_ID ||
      (optname != RDMA_OPTION_ID_TOS && optname != RDMA_OPTION_ID_AFONLY))
    abort_with("rdma_set_option is implemented only for TOS and AFONLY");
  if (optlen != (optname == RDMA_OPTION_ID_TOS ? sizeof known.tos : sizeof(int)))
    return fail_with(EINVAL);
  if (optname == RDMA_OPTION_ID_TOS) {
    known.tos = *static_cast<const std::uint8_t*>(optval);
  } else {
    known.ipv6_only = *static_cast<const int*>(optval) != 0;
  }
  return 0;
}

int rdma_bind_addr(rdma_cm_id* id, sockaddr* addr) {
  const Lock lock;
  const std::optional<Address> address = Address::from(*addr);
  return result_of(address ? bind_id(live<Id>().at(id), *address) : EAFNOSUPPORT);
}

int rdma_listen(rdma_cm_id* id, int /*backlog*/) {
  const Lock lock;
  Id& known = live<Id>().at(id);
  require_channel(known);
  if (known.state != Id::State::bound) return fail_with(EINVAL);
  if (known.device() != nullptr && !known.device()->works()) return fail_with(EIO);
  known.state = Id::State::listening;
  return 0;
}

int rdma_resolve_addr(rdma_cm_id* id, sockaddr* src_addr, sockaddr* dst_addr, int /*timeout_ms*/) {
  const Lock lock;
  Id& known = live<Id>().at(id);
  require_channel(known);
  const std::optional<Address> target = Address::from(*dst_addr);
  return result_of(target ? resolve_address(known, src_addr, *target) : EAFNOSUPPORT);
}

int rdma_resolve_route(rdma_cm_id* id, int /*timeout_ms*/) {
  const Lock lock;
  Id& known = live<Id>().at(id);
  if (known.state != Id::State::address_resolved) return fail_with(EINVAL);
  known.state = Id::State::route_resolved;
  known.notify(RDMA_CM_EVENT_ROUTE_RESOLVED);
  return 0;
}

__be16 rdma_get_src_port(rdma_cm_id* id) {
  const Lock lock;
  return htons(live<Id>().at(id).local.port);
}

int rdma_create_qp(rdma_cm_id* id, ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  const Lock lock;
  Id& known = live<Id>().at(id);
  Domain& domain = live<Domain>().at(pd);
  if (known.qp != nullptr || known.verbs != domain.context) return fail_with(EINVAL);
  QueuePair* const queue_pair = QueuePair::create(domain, *qp_init_attr);
  if (queue_pair == nullptr) return -1;
  queue_pair->on_abort = [&known] { end_connection(known); };
  known.qp = queue_pair;
  known.pd = pd;
  return 0;
}

void rdma_destroy_qp(rdma_cm_id* id) {
  Lock lock;
  Id& known = live<Id>().at(id);
  QueuePair& queue_pair = live<QueuePair>().at(known.qp);
  queue_pair.unacknowledged.await(lock, "rdma_destroy_qp");
  the<Scheduler>().run(queue_pair);  // an adapter is quicker than a system call
  known.qp = nullptr;
  live<QueuePair>().destroy(queue_pair);
}
