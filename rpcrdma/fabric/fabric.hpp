#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "keyhole/rpcrdma/fabric/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/kind.hpp"

namespace keyhole::fabric {

/// Takes connections until it is destroyed.
class Listener : NonMovable {
 public:
  /// Dropping the endpoint refuses the connection.
  using OnEndpoint = std::function<void(std::unique_ptr<Endpoint>)>;

  virtual ~Listener() = default;

  /// With the port that was chosen, if 0 was asked for.
  virtual io::Address address() const = 0;
};

/// Starts an endpoint towards `peer`. Throws std::system_error if the fabric is not to be had.
std::unique_ptr<Endpoint> connect(Kind kind, io::EventLoop& loop, const io::Address& peer,
                                  const EndpointOptions& options);

/// Throws std::system_error if it cannot listen.
std::unique_ptr<Listener> listen(Kind kind, io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Listener::OnEndpoint on_endpoint);

}  // namespace keyhole::fabric
