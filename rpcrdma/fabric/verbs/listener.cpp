#include <map>

#include "keyhole/rpcrdma/fabric/verbs/binding.hpp"
#include "keyhole/rpcrdma/fabric/verbs/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/verbs/inventory.hpp"

namespace keyhole::fabric::verbs {
namespace {

class VerbsListener final : public Listener {
 public:
  VerbsListener(io::EventLoop& loop, const io::Address& address, const EndpointOptions& options,
                Placement place)
      : loop_(loop),
        place_(std::move(place)),
        report_([options](const std::string& what) { options.report(what); }),
        listening_(loop, address,
                   {.tos = options.tos,
                    .on_request = [this](Event& request) { on_request(request); },
                    .report = report_}) {
    if (!address.is_wildcard()) return;
    for (const DeviceListing& device : list_devices()) {
      if (!device.addresses.empty()) watch(device.name, device.addresses.front());
    }
  }

  io::Address address() const override { return listening_.address(); }

 private:
  void on_request(Event& request) {
    rdma_cm_id* const id = request.new_id.get();
    if (address().is_wildcard())
      watch(ibv_get_device_name(id->verbs->device), io::Address(*rdma_get_local_addr(id)));
    const io::Address peer(*rdma_get_peer_addr(id));
    place_().adopt(peer, [&](io::EventLoop& target_loop, const EndpointOptions& options) {
      return accept(target_loop, request, options);
    });
  }

  // The kernel keeps a wildcard listener going as devices come and go, but tells it nothing. So an
  // idle id is bound to each device, only to report its events.
  void watch(const std::string& device, const io::Address& address) {
    std::unique_ptr<Binding>& binding = watches_[device];
    if (binding && binding->is_bound()) return;
    try {
      const bool was_gone = binding != nullptr;
      binding = std::make_unique<Binding>(loop_, address.with_port(0),
                                          Binding::Options{.report = report_});
      if (was_gone) report_("accepting RDMA connections on " + address.host() + " again");
    } catch (const std::system_error&) {
      return;  // its connections still report why they end, and the next request tries again
    }
  }

  io::EventLoop& loop_;
  Placement place_;
  std::function<void(const std::string&)> report_;
  Binding listening_;
  std::map<std::string, std::unique_ptr<Binding>> watches_;  // by the device's name
};

}  // namespace

std::unique_ptr<Listener> listen(io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Placement place) {
  // The port that is picked for siw may be one that a TCP socket holds.
  for (int retries = address.port() == 0 ? 3 : 0;; --retries) {
    try {
      return std::make_unique<VerbsListener>(loop, address, options, place);
    } catch (const std::system_error& failure) {
      if (retries == 0 || failure.code() != std::errc::address_in_use) throw;
    }
  }
}

}  // namespace keyhole::fabric::verbs
