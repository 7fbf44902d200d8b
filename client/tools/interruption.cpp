#include "keyhole/client/tools/interruption.hpp"

#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "keyhole/registration/clock.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

constexpr std::array stop_signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
// timeout(1) signals its child and then its whole group, which is one request and not two.
constexpr Duration echo_time = std::chrono::milliseconds(50);

std::atomic<int> noted_signal = 0;
std::atomic<TimePoint> noted_at;
std::atomic<int> wake_up = -1;

void die_by(int number) {
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

void on_signal(int number) {
  const int saved = errno;
  const TimePoint now = std::chrono::steady_clock::now();
  if (noted_signal == 0) {
    noted_at = now;
    noted_signal = number;
    ::eventfd_write(wake_up, 1);
  } else if (number != SIGPIPE && (number != noted_signal || now - noted_at.load() > echo_time)) {
    die_by(number);
  }
  errno = saved;
}

}  // namespace

void catch_interruptions() {
  wake_up = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (wake_up < 0) throw_errno("cannot catch signals");
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int number : stop_signals) {
    struct sigaction old{};
    ::sigaction(number, nullptr, &old);
    if (old.sa_handler != SIG_IGN) ::sigaction(number, &action, nullptr);  // as under nohup
  }
  // A file size limit is then an error for one file.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

bool interrupted() noexcept { return noted_signal != 0; }

int interruption_descriptor() noexcept { return wake_up; }

void throw_if_interrupted() {
  if (interrupted()) throw_if(errno_error(ECANCELED));
}

void die_if_interrupted() {
  if (interrupted()) die_by(noted_signal);
}

}  // namespace keyhole::tools
