#include "keyhole/rpcrdma/fabric/seam/fabric.hpp"

#include "keyhole/rpcrdma/fabric/iwarp/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/loop/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/verbs/endpoint.hpp"

namespace keyhole::fabric {

std::unique_ptr<Endpoint> connect(Kind kind, io::EventLoop& loop, const io::Address& peer,
                                  const EndpointOptions& options) {
  if (kind == Kind::verbs) return verbs::connect(loop, peer, options);
  if (kind == Kind::iwarp) return iwarp::connect(loop, peer, options);
  return loop::connect(loop, peer, options);
}

std::unique_ptr<Listener> listen(Kind kind, io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Placement place) {
  if (kind == Kind::verbs) return verbs::listen(loop, address, options, std::move(place));
  if (kind == Kind::iwarp) return iwarp::listen(loop, address, options.tos, std::move(place));
  return loop::listen(loop, address, place().options, place().on_endpoint);
}

std::unique_ptr<Listener> listen(Kind kind, io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Listener::OnEndpoint on_endpoint) {
  return listen(
      kind, loop, address, options,
      [target = AcceptTarget{loop, options, std::move(on_endpoint)}]() -> const AcceptTarget& {
        return target;
      });
}

}  // namespace keyhole::fabric
