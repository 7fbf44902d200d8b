#pragma once

#include <array>
#include <memory>

#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"

namespace keyhole::fabric {

/// Runs an endpoint on an event loop: delivers its completions and reports its changes of state.
class Driver final : public io::Poller {
 public:
  class Owner {
   public:
    /// The QP exists: post receives and call establish(). A std::system_error fails the endpoint.
    virtual void on_ready() = 0;
    virtual void on_established() {}
    /// The last chance in this pass to post. Called only while established.
    virtual void before_flush() {}
    /// Every completion has been delivered. The driver may be destroyed from here.
    virtual void on_closed(std::error_code reason) = 0;

   protected:
    ~Owner() = default;
  };

  Driver(io::EventLoop& loop, std::unique_ptr<Endpoint> endpoint, Duration spin, Owner& owner);
  ~Driver();

  Endpoint& endpoint() const noexcept { return *endpoint_; }

 private:
  void poll() override;
  void flush() override;
  void arm() override { endpoint_->arm(); }
  void report_state();

  std::unique_ptr<Endpoint> endpoint_;
  Owner& owner_;
  Endpoint::State reported_ = Endpoint::State::preparing;
  // Half of a usual queue depth, so that the peer works on one half's answers while this side does
  // the other. With the whole depth in one pass, each side would sleep while the other works.
  std::array<Completion, 16> batch_;
};

}  // namespace keyhole::fabric
