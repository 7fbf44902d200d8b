#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "keyhole/rpcrdma/fabric/kind.hpp"
#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"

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

/// Where a listener puts the endpoint of a new connection.
struct AcceptTarget {
  /// Calls `make(loop, options)` on that loop, and passes its endpoint on. If it throws
  /// std::system_error, as for want of descriptors, the connection is refused.
  template <class Make>
  void adopt(const io::Address& peer, const Make& make) const {
    loop.exclusively([&] {
      std::unique_ptr<Endpoint> endpoint;
      try {
        endpoint = make(loop, options);
      } catch (const std::system_error& failure) {
        if (on_refused) on_refused(peer, failure.code());
        return;
      }
      on_endpoint(std::move(endpoint));
    });
  }

  io::EventLoop& loop;
  EndpointOptions options;
  Listener::OnEndpoint on_endpoint;
  std::function<void(const io::Address& peer, std::error_code cause)> on_refused;
};

/// Picks the target of each new connection. The `loop` fabric asks once, and cannot change loops.
using Placement = std::function<const AcceptTarget&()>;

/// Starts to connect to `peer`. Throws std::system_error if the fabric is unavailable.
std::unique_ptr<Endpoint> connect(Kind kind, io::EventLoop& loop, const io::Address& peer,
                                  const EndpointOptions& options);

/// These throw std::system_error if they cannot listen. The first takes only `tos` and
/// `on_device_event` from the options. The second keeps its endpoints on `loop`.
std::unique_ptr<Listener> listen(Kind kind, io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Placement place);
std::unique_ptr<Listener> listen(Kind kind, io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Listener::OnEndpoint on_endpoint);

}  // namespace keyhole::fabric
