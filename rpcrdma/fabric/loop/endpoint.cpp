#include "keyhole/rpcrdma/fabric/loop/endpoint.hpp"

#include <algorithm>
#include <map>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/loop/faults.hpp"
#include "keyhole/rpcrdma/fabric/soft/endpoint.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"

namespace keyhole::fabric::loop {
namespace {

using soft::AccessError;
using Status = Completion::Status;

struct Port {
  EndpointOptions options;
  Listener::OnEndpoint on_endpoint;
};

struct Network {
  std::map<std::string, Port> ports;  // by address and port
  Injector injector;
};

class LoopEndpoint final : public soft::Endpoint {
 public:
  LoopEndpoint(io::EventLoop& loop, const io::Address& peer, const EndpointOptions& options,
               Event::Side side)
      : soft::Endpoint(peer, options),
        loop_(loop),
        network_(loop.local<Network>()),
        side_(side),
        delay_(loop, [this] { wake(); }) {
    become_ready("loop", loop);
  }

  ~LoopEndpoint() override { hang_up(); }

  void establish(std::span<const std::byte> private_data) override {
    if (failed()) return;
    if (side_ == Event::Side::connector) return request_connection(private_data);
    other_->set_peer_private_data(private_data);
    other_->set_state(State::established);
    set_state(State::established);
  }

  void flush() override {
    if (state() != State::established || (key_requests().empty() && transfers().empty())) return;
    ++counters().doorbells;
    while (!key_requests().empty()) {
      const KeyRequest& next = key_requests().front();
      if (!may_run({.side = side_, .key_request = &next}, key_requests())) return;
      run_next_key_request();
    }
    while (!transfers().empty()) {
      if (!may_run({.side = side_, .transfer = &transfers().front()}, transfers())) return;
      run(transfers().pop());
    }
  }

  void arm() override {}
  std::optional<std::uint8_t> tos() const override { return std::nullopt; }

 private:
  void progress() override {}

  void on_disconnect() override {
    delay_.cancel();
    hang_up();
  }

  void hang_up() {
    if (other_ == nullptr) return;
    LoopEndpoint& other = *std::exchange(other_, nullptr);
    other.other_ = nullptr;
    other.disconnect(other.state() == State::connecting
                         ? io::connect_error(other.peer(), errno_error(ECONNREFUSED))
                         : io::closed_by_peer());
  }

  void request_connection(std::span<const std::byte> private_data) {
    set_state(State::connecting);
    auto port = network_.ports.end();
    for (const std::string& host : {peer().host(), std::string("0.0.0.0"), std::string("[::]")}) {
      if (port == network_.ports.end())
        port = network_.ports.find(host + ':' + std::to_string(peer().port()));
    }
    if (port == network_.ports.end()) {
      return disconnect(io::connect_error(peer(), errno_error(ECONNREFUSED)));
    }
    auto acceptor = std::make_unique<LoopEndpoint>(loop_, peer().with_port(0), port->second.options,
                                                   Event::Side::acceptor);
    acceptor->set_peer_private_data(private_data);
    acceptor->other_ = this;
    other_ = acceptor.get();
    port->second.on_endpoint(std::move(acceptor));
  }

  // Asks the injector once about the request at the head of `queue`, and carries out its answer.
  template <class Request>
  bool may_run(const Event& event, Fifo<Request>& queue) {
    if (delay_.running()) return false;
    std::optional<Fault>& fault = event.transfer != nullptr ? transfer_fault_ : key_fault_;
    if (!fault) {
      if (!network_.injector) return true;
      fault = network_.injector(event);
      if (fault->delay > Duration::zero()) {
        delay_.expire_after(fault->delay);
        return false;
      }
    }
    const Fault::Outcome outcome = fault->outcome;
    fault.reset();
    if (outcome == Fault::Outcome::none) return true;
    if (outcome == Fault::Outcome::error_completion)
      complete({queue.pop().completer, Status::failed});
    disconnect(make_error(Errc::connection_lost, "the connection failed by an injected fault"));
    return false;
  }

  void run(const WorkRequest& transfer) {
    const std::error_code error = transfer.operation == WorkRequest::Operation::send
                                      ? other_->accept_send(transfer)
                                      : other_->accept_rdma(transfer);
    complete({transfer.completer, error ? Status::failed : Status::success});
    if (!error) return;
    LoopEndpoint& other = *std::exchange(other_, nullptr);
    other.other_ = nullptr;
    other.disconnect(error);
    disconnect(error);
  }

  std::error_code accept_send(const WorkRequest& send) {
    const std::optional<Receive> receive = take_receive();
    if (!receive) return make_error(Errc::protocol_violation, "a Send found no receive posted");
    std::error_code error;
    if (send.local.length > receive->buffer.length) {
      error = make_error(Errc::protocol_violation, "a Send was too long for the receive buffer");
    } else if (send.invalidate) {
      error = refused("Send with Invalidate", invalidate(*send.invalidate));
    }
    if (error) {
      complete({receive->completer, Status::failed});
      return error;
    }
    copy_bytes(send.local.bytes(), receive->buffer.data);
    complete({receive->completer, Status::success, send.local.length, send.invalidate});
    return error;
  }

  std::error_code accept_rdma(const WorkRequest& transfer) {
    const bool write = transfer.operation == WorkRequest::Operation::write;
    AccessError refusal = resolve(transfer.remote.subslice(0, transfer.local.length),
                                  write ? Access::remote_write : Access::remote_read, target_);
    if (refusal == AccessError::none && !(write ? target_.copy_from(transfer.local.bytes())
                                                : target_.copy_to(transfer.local.data))) {
      refusal = AccessError::out_of_bounds;
    }
    return refused(write ? "RDMA Write" : "RDMA Read", refusal);
  }

  static std::error_code refused(const char* operation, AccessError refusal) {
    if (refusal == AccessError::none) return {};
    return make_error(Errc::access_violation,
                      std::string(operation) + " refused: " + to_string(refusal));
  }

  io::EventLoop& loop_;
  Network& network_;
  Event::Side side_;
  LoopEndpoint* other_ = nullptr;
  soft::Target target_;
  std::optional<Fault> key_fault_;
  std::optional<Fault> transfer_fault_;
  Timer delay_;
};

class LoopListener final : public Listener {
 public:
  LoopListener(Network& network, const io::Address& address, Port port)
      : network_(network), address_(address) {
    constexpr std::uint16_t first_ephemeral_port = 49152;
    for (std::uint16_t free = first_ephemeral_port; address_.port() == 0; ++free) {
      if (!network.ports.contains(address.with_port(free).to_string()))
        address_ = address.with_port(free);
    }
    if (!network.ports.emplace(address_.to_string(), std::move(port)).second) {
      throw_if(io::listen_error(address_, errno_error(EADDRINUSE)));
    }
  }

  ~LoopListener() override { network_.ports.erase(address_.to_string()); }

  io::Address address() const override { return address_; }

 private:
  Network& network_;
  io::Address address_;
};

}  // namespace

void inject_faults(io::EventLoop& loop, Injector injector) {
  loop.local<Network>().injector = std::move(injector);
}

std::unique_ptr<Endpoint> connect(io::EventLoop& loop, const io::Address& peer,
                                  const EndpointOptions& options) {
  return std::make_unique<LoopEndpoint>(loop, peer, options, Event::Side::connector);
}

std::unique_ptr<Listener> listen(io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Listener::OnEndpoint on_endpoint) {
  return std::make_unique<LoopListener>(loop.local<Network>(), address,
                                        Port{options, std::move(on_endpoint)});
}

}  // namespace keyhole::fabric::loop
