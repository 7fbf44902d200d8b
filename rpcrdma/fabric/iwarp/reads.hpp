#pragma once

#include <cstdint>

#include "keyhole/registration/completion.hpp"
#include "keyhole/registration/util/fifo.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/segment.hpp"

namespace keyhole::fabric::iwarp {

/// The RDMA Reads in flight, in both directions. This is all that Sender and Receiver share.
struct Reads {
  /// An RDMA Read of ours. Its sink STag is in no key table: only the next response can use it.
  struct Awaited {
    LocalSlice sink;
    RemoteKey sink_key{};
    std::uint32_t received = 0;
    Completer* completer = nullptr;
  };

  Fifo<Awaited> awaited;
  std::size_t awaited_bulk = 0;  ///< how many of those are too large to buffer
  Fifo<ReadRequest> owed;        ///< the peer's Read Requests that have yet to be answered
};

}  // namespace keyhole::fabric::iwarp
