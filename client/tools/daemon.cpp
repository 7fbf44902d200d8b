#include "keyhole/client/tools/daemon.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "keyhole/client/tools/commands.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

constexpr const char* cannot_detach = "cannot go into the background";

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) static_cast<void>(std::signal(number, SIG_DFL));
  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void exit_as_child_does(pid_t child, int ready, int killed_status) {
  char byte = 0;
  int status = 0;
  if (::read(ready, &byte, 1) == 1) ::_exit(exit_done);
  ::_exit(::waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                     : killed_status);
}

}  // namespace

Daemon::Daemon(int killed_status, int kept) {
  // An inherited pipe or lock would hold up the calling program for as long as the mount lasts.
  for (int inherited = STDERR_FILENO + 1; inherited < kept; ++inherited) ::close(inherited);
  ::closefrom(std::max(kept, STDERR_FILENO) + 1);
  reset_signals();
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno(cannot_detach);
  const io::FileDescriptor waiting(ends[0]);
  ready_ = io::FileDescriptor(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) throw_errno(cannot_detach);
  if (child == 0) return;
  ready_ = {};
  exit_as_child_does(child, waiting.get(), killed_status);
}

void Daemon::detach() {
  if (!ready_) return;
  ::setsid();
  const io::FileDescriptor null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::dup2(null.get(), standard);
  send_errors_to_syslog();
  if (::chdir("/") != 0 || ::write(ready_.get(), "", 1) != 1) throw_errno(cannot_detach);
  ready_ = {};
}

}  // namespace keyhole::tools
