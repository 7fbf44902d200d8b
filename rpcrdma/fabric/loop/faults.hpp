#pragma once

#include <cstdint>
#include <functional>

#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"

namespace keyhole::fabric::loop {

/// A work request that has reached the head of its queue. One of the two pointers is set.
struct Event {
  enum class Side : std::uint8_t { connector, acceptor };

  Side side = Side::connector;
  const WorkRequest* transfer = nullptr;
  const KeyRequest* key_request = nullptr;
};

struct Fault {
  enum class Outcome : std::uint8_t {
    none,
    error_completion,  ///< the request does not run, and fails its queue pair
    disconnect,        ///< the connection is lost before the request runs
  };

  /// Holds up the request, and all behind it, before the outcome.
  Duration delay{};
  Outcome outcome = Outcome::none;
};

using Injector = std::function<Fault(const Event&)>;

/// Has `injector` decide the fate of every work request on the `loop` connections of this event
/// loop. An empty one ends that.
void inject_faults(io::EventLoop& loop, Injector injector);

}  // namespace keyhole::fabric::loop
