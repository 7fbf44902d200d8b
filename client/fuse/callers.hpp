#pragma once

#include <map>

#include "keyhole/client/fuse/libfuse.hpp"
#include "keyhole/client/session.hpp"

/// What /proc tells of the threads that make requests, and FUSE does not.
namespace keyhole::fuse {

/// Gives each request the credential of its caller: the user, the group and the other groups.
class Callers {
 public:
  Callers(const ClientOptions& options, Clock& clock);

  /// `file`, to be used as whoever made the request.
  File as_caller(const fuse_ctx& caller, const File& file);

 private:
  struct Known {
    File example;
    TimePoint until;
  };

  const ClientOptions& options_;
  Clock& clock_;
  uid_t owner_;
  std::map<std::tuple<pid_t, uid_t, gid_t>, Known> known_;
};

/// 0 if /proc does not show the thread.
pid_t process_of_thread(pid_t thread);
/// Whether a signal such as SIGINT or SIGKILL is pending for the thread, or /proc does not show it.
bool is_being_stopped(pid_t thread);
/// Whether the thread is exiting (PF_EXITING), so that no signal reaches it any more.
bool is_exiting(pid_t thread);

}  // namespace keyhole::fuse
