#include "keyhole/rpcrdma/fabric/verbs/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/verbs/event_channel.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"

namespace keyhole::fabric::verbs {
namespace {

class VerbsListener final : public Listener {
 public:
  VerbsListener(io::EventLoop& loop, io::Address address, std::optional<std::uint8_t> tos,
                Placement place)
      : place_(std::move(place)),
        channel_(loop, [this](Event& event) { on_event(event); }),
        id_(channel_.create_id(tos)) {
    int both_families = 0;
    rdma_set_option(id_.get(), RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &both_families,
                    sizeof both_families);
    auto* const native = const_cast<sockaddr*>(address.data());  // NOLINT(*-const-cast)
    const bool bound = rdma_bind_addr(id_.get(), native) == 0;
    // Binding to loopback succeeds without a device, but no connection request would ever arrive.
    if (bound ? id_->verbs == nullptr && !address.is_wildcard() : errno == ENODEV) {
      throw_if(no_device_error("no RDMA device has the address " + address.host()));
    }
    if (!bound || rdma_listen(id_.get(), SOMAXCONN) != 0) {
      throw_if(io::listen_error(address, errno_error(errno)));
    }
  }

  io::Address address() const override { return io::Address(*rdma_get_local_addr(id_.get())); }

 private:
  void on_event(Event& event) {
    if (event.type != RDMA_CM_EVENT_CONNECT_REQUEST) return;
    const io::Address peer(*rdma_get_peer_addr(event.new_id.get()));
    place_().adopt(peer, [&](io::EventLoop& target_loop, const EndpointOptions& options) {
      return accept(target_loop, event, options);
    });
  }

  Placement place_;
  EventChannel channel_;
  IdHandle id_;
};

}  // namespace

std::unique_ptr<Listener> listen(io::EventLoop& loop, const io::Address& address,
                                 std::optional<std::uint8_t> tos, Placement place) {
  // The port that is picked for siw may be one that a TCP socket holds.
  for (int retries = address.port() == 0 ? 3 : 0;; --retries) {
    try {
      return std::make_unique<VerbsListener>(loop, address, tos, place);
    } catch (const std::system_error& failure) {
      if (retries == 0 || failure.code() != std::errc::address_in_use) throw;
    }
  }
}

}  // namespace keyhole::fabric::verbs
