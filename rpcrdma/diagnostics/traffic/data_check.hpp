#pragma once

#include <string>

#include "keyhole/rpcrdma/diagnostics/traffic/store.hpp"
#include "keyhole/rpcrdma/transport/requester_options.hpp"

namespace keyhole::fabric {
class QueuePair;
}

namespace keyhole::diagnostics {

/// Writes data to a Store and reads it back: from 1 byte to 4 MiB, at odd offsets, in reused and in
/// fresh buffers, at full depth, and across a lost connection.
class DataCheck : NonMovable {
 public:
  /// `options`, changed to use that strategy and to let this check drop the connection. The store
  /// must be made with them, and be destroyed before this.
  transport::RequesterOptions prepare(transport::RequesterOptions options,
                                      const std::string& strategy);

  /// Returns how many bytes it compared. Throws CheckFailed or std::system_error.
  std::uint64_t run(Store& store);

 private:
  fabric::QueuePair* connection_ =
      nullptr;  // the latest, which is alive whenever a call has just ended
};

}  // namespace keyhole::diagnostics
