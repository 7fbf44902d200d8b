#pragma once

#include <list>
#include <map>

#include "keyhole/client/fuse/libfuse.hpp"
#include "keyhole/client/session.hpp"

namespace keyhole::fuse {

/// Runs the tasks that answer the kernel's requests.
class Requests : NonMovable {
 public:
  explicit Requests(client::Session& session);

  /// `task` replies as its last act, or else throws, and this replies with the errno.
  void run(fuse_req_t request, io::Task<> task);
  /// `file`, to be used as whoever made the request.
  File as_caller(fuse_req_t request, const File& file);

 private:
  struct Running {
    Requests& owner;
    fuse_req_t request;
    pid_t caller;
    io::OperationId operation = io::new_operation_id();
    bool interrupted = false;
  };

  struct KnownCaller {
    File example;
    TimePoint until;
  };

  io::Task<> supervise(std::list<Running>::iterator running, io::Task<> task);
  void check_interrupted();

  client::Session& session_;
  uid_t owner_;
  std::list<Running> running_;
  Timer interruptions_;
  std::map<std::tuple<pid_t, uid_t, gid_t>, KnownCaller> callers_;
};

}  // namespace keyhole::fuse
