#include "keyhole/rpcrdma/fabric/verbs/event_channel.hpp"

#include <mutex>

#include "keyhole/rpcrdma/fabric/verbs/failures.hpp"

namespace keyhole::fabric::verbs {
namespace {

Event copy_of(const rdma_cm_event& native) {
  const rdma_conn_param& offer = native.param.conn;
  Event event{.type = native.event, .status = native.status};
  if (native.event == RDMA_CM_EVENT_CONNECT_REQUEST) event.new_id.reset(native.id);
  if (offer.private_data != nullptr) {
    const auto* data = static_cast<const std::byte*>(offer.private_data);
    event.private_data.assign(data, data + offer.private_data_len);
  }
  // The CM event gives the read depths from this side's point of view, so they are swapped.
  event.peer_inbound_reads = offer.initiator_depth;
  event.peer_outbound_reads = offer.responder_resources;
  return event;
}

// Older kernels share pinned pages with a forked child, so that the parent's next store moves it to
// a copy which the device does not see. libibverbs can keep such pages from the child instead, but
// only if it is asked before it first uses a device.
rdma_event_channel* open_channel() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (ibv_is_fork_initialized() == IBV_FORK_DISABLED) ibv_fork_init();
  });
  return rdma_create_event_channel();
}

}  // namespace

EventChannel::EventChannel(io::EventLoop& loop, std::function<void(Event&)> on_event)
    : channel_(open_channel()), on_event_(std::move(on_event)) {
  if (!channel_ && (errno == ENODEV || errno == ENOENT || errno == ENOSYS)) {
    throw_if(no_device_error("this machine has no RDMA device"));
  }
  require(channel_ != nullptr, "open the RDMA connection manager");
  make_nonblocking(channel_->fd);
  watch_ = loop.watch(channel_->fd, [this] { deliver(); });
  watch_->await_readable();
}

IdHandle EventChannel::create_id(std::optional<std::uint8_t> tos) {
  rdma_cm_id* created = nullptr;
  require(rdma_create_id(channel_.get(), &created, nullptr, RDMA_PS_TCP) == 0,
          "create an RDMA connection id");
  IdHandle id(created);
  if (tos) {
    require(rdma_set_option(created, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &*tos, sizeof *tos) == 0,
            "set tos");
  }
  return id;
}

void EventChannel::deliver() {
  rdma_cm_event* native = nullptr;
  while (rdma_get_cm_event(channel_.get(), &native) == 0) {
    Event event = copy_of(*native);
    rdma_ack_cm_event(native);
    on_event_(event);
  }
  watch_->await_readable();
}

}  // namespace keyhole::fabric::verbs
