#pragma once

#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

/// How `keyhole-server --status` reaches a running server: through an abstract Unix socket, which
/// needs no folder that both agree on, and leaves nothing behind. Both ends check each other's
/// user.
namespace keyhole::server {

/// Sends the status to each program of root or of the server's own user that connects.
class StatusSocket : NonMovable {
 public:
  /// `status` is called on a thread of this object's. Throws std::system_error.
  explicit StatusSocket(std::function<std::string()> status);
  ~StatusSocket();

 private:
  void serve() const;

  std::function<std::string()> status_;
  io::FileDescriptor listener_;
  std::thread thread_;
};

struct StatusAnswers {
  std::vector<std::string> texts;
  std::size_t refusals = 0;  ///< by the servers of other users
};

/// Asks every server in this network namespace.
StatusAnswers ask_for_status();

}  // namespace keyhole::server
