#pragma once

#include <optional>

#include "keyhole/rpcrdma/fabric/verbs/device_channel.hpp"
#include "keyhole/rpcrdma/fabric/verbs/event_channel.hpp"

namespace keyhole::fabric::verbs {

/// Keeps an rdma_cm_id bound to an address, and reports what happens to its device. When the
/// address moves or the device goes, it binds again as soon as it can.
class Binding : NonMovable {
 public:
  struct Options {
    std::optional<std::uint8_t> tos;
    /// Takes each CONNECT_REQUEST. Without it, the id does not listen.
    std::function<void(Event&)> on_request;
    std::function<void(const std::string&)> report;
  };

  /// Throws std::system_error.
  Binding(io::EventLoop& loop, const io::Address& address, Options options);

  /// With the port that was chosen, if it listens.
  const io::Address& address() const noexcept { return address_; }
  bool is_bound() const noexcept { return id_ != nullptr; }

 private:
  void bind();
  void on_event(Event& event);
  void on_async_event(const AsyncEvent& event);
  void bind_again();

  io::EventLoop& loop_;
  io::Address address_;
  Options options_;
  EventChannel channel_;
  IdHandle id_;
  // These two are empty for a wildcard address, which belongs to no device.
  std::shared_ptr<DeviceChannel> device_channel_;
  std::optional<AsyncEvents::Subscription> async_events_;
  Duration pause_{};
  Timer retry_;
};

}  // namespace keyhole::fabric::verbs
