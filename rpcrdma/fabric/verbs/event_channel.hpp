#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "keyhole/rpcrdma/fabric/verbs/handles.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"

namespace keyhole::fabric::verbs {

/// An RDMA CM event, copied so that the original could be acknowledged at once.
struct Event {
  rdma_cm_event_type type{};
  int status = 0;
  IdHandle new_id;  ///< of a connection request
  std::vector<std::byte> private_data;
  std::uint8_t peer_inbound_reads = 0;
  std::uint8_t peer_outbound_reads = 0;
};

/// Delivers the connection manager's events on an event loop. Its ids must be destroyed first.
class EventChannel : NonMovable {
 public:
  /// Throws std::system_error, with Errc::no_device if this machine has no RDMA.
  EventChannel(io::EventLoop& loop, std::function<void(Event&)> on_event);

  rdma_event_channel* native() const noexcept { return channel_.get(); }

  IdHandle create_id(std::optional<std::uint8_t> tos);

 private:
  void deliver();

  EventChannelHandle channel_;
  std::function<void(Event&)> on_event_;
  std::unique_ptr<io::Watch> watch_;
};

}  // namespace keyhole::fabric::verbs
