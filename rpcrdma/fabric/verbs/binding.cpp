#include "keyhole/rpcrdma/fabric/verbs/binding.hpp"

#include <algorithm>

#include "keyhole/rpcrdma/fabric/verbs/failures.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"

namespace keyhole::fabric::verbs {
namespace {

constexpr Duration first_rebind_pause = std::chrono::milliseconds(20);
constexpr Duration longest_rebind_pause = std::chrono::seconds(1);

}  // namespace

Binding::Binding(io::EventLoop& loop, const io::Address& address, Options options)
    : loop_(loop),
      address_(address),
      options_(std::move(options)),
      channel_(loop, [this](Event& event) { on_event(event); }),
      retry_(loop, [this] { bind_again(); }) {
  bind();
}

void Binding::bind() {
  IdHandle id = channel_.create_id(options_.tos);
  int both_families = 0;
  rdma_set_option(id.get(), RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &both_families,
                  sizeof both_families);
  auto* const native = const_cast<sockaddr*>(address_.data());  // NOLINT(*-const-cast)
  const bool bound = rdma_bind_addr(id.get(), native) == 0;
  // Binding to loopback succeeds without a device, but no connection request would ever arrive.
  if (bound ? id->verbs == nullptr && !address_.is_wildcard() : errno == ENODEV) {
    throw_if(no_device_error("no RDMA device has the address " + address_.host()));
  }
  if (!bound || (options_.on_request && rdma_listen(id.get(), SOMAXCONN) != 0)) {
    throw_if(io::listen_error(address_, errno_error(errno)));
  }
  if (id->verbs != nullptr) {
    device_channel_ = DeviceChannel::of(loop_, *id);
    async_events_.emplace(device_channel_->device()->events, loop_, AsyncEvents::Subject{},
                          [this](const AsyncEvent& event) { on_async_event(event); });
  }
  if (options_.on_request) address_ = io::Address(*rdma_get_local_addr(id.get()));
  id_ = std::move(id);
}

void Binding::on_event(Event& event) {
  if (event.type == RDMA_CM_EVENT_CONNECT_REQUEST) return options_.on_request(event);
  if (event.type != RDMA_CM_EVENT_ADDR_CHANGE && event.type != RDMA_CM_EVENT_DEVICE_REMOVAL) return;
  options_.report(
      describe(device_channel_ ? device_channel_->device()->name() : "RDMA", event.type));
  retry_.expire_after(Duration::zero());
}

void Binding::on_async_event(const AsyncEvent& event) {
  options_.report(describe(*device_channel_->device(), event));
  if (event.type == IBV_EVENT_DEVICE_FATAL) retry_.expire_after(Duration::zero());
}

// It fails until the driver is back, and until the old connections have given up the port.
void Binding::bind_again() {
  async_events_.reset();
  id_.reset();
  device_channel_.reset();
  try {
    bind();
  } catch (const std::system_error& failure) {
    const Duration before = pause_;
    pause_ = std::clamp(2 * pause_, first_rebind_pause, longest_rebind_pause);
    if (pause_ == longest_rebind_pause && before != pause_)
      options_.report("still waiting for " + address_.host() + ": " + failure.code().message());
    return retry_.expire_after(pause_);
  }
  pause_ = {};
  options_.report("accepting RDMA connections on " + address_.host() + " again");
}

}  // namespace keyhole::fabric::verbs
