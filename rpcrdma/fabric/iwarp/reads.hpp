#pragma once

#include <cstdint>

#include "keyhole/registration/completion.hpp"
#include "keyhole/registration/util/fifo.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/segment.hpp"

namespace keyhole::fabric::iwarp {

/// The RDMA Reads in flight, in both directions: all that the two halves of a stream share.
struct Reads {
  /// A Read of ours. Its sink key is in no table: it means something only to the next response.
  struct Awaited {
    LocalSlice sink;
    RemoteKey sink_key{};
    std::uint32_t received = 0;
    Completer* completer = nullptr;
  };

  Fifo<Awaited> awaited;
  std::size_t awaited_bulk = 0;  ///< how many of those are too large to buffer
  Fifo<ReadRequest> owed;        ///< the peer's, whose responses have not been started
};

}  // namespace keyhole::fabric::iwarp
