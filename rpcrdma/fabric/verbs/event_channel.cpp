#include "keyhole/rpcrdma/fabric/verbs/event_channel.hpp"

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

}  // namespace

EventChannel::EventChannel(io::EventLoop& loop, std::function<void(Event&)> on_event)
    : channel_(rdma_create_event_channel()), on_event_(std::move(on_event)) {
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

std::error_code no_device_error(const std::string& what) {
  return make_error(Errc::no_device,
                    what + "; use fabric=iwarp, or add a software device with 'rdma link add'");
}

}  // namespace keyhole::fabric::verbs
