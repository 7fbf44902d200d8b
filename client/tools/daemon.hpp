#pragma once

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::tools {

/// Goes into the background. It must come before any connection, because an RDMA device cannot be
/// used after a fork.
class Daemon {
 public:
  /// Returns only in the child, which keeps no descriptor but the standard ones and `kept`, and no
  /// blocked or ignored signal. The parent exits with 0 once the child has detached. If the child
  /// ends first, the parent exits with its status, or with `killed_status` after a signal.
  Daemon(int killed_status, int kept);

  /// Leaves the terminal and the working directory, and logs to syslog. A second call does nothing.
  void detach();

 private:
  io::FileDescriptor ready_;
};

}  // namespace keyhole::tools
