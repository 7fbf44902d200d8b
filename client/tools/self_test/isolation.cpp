#include "keyhole/client/tools/self_test/isolation.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::tools::self_test {
namespace {

class ChildProcess : NonMovable {
 public:
  explicit ChildProcess(pid_t pid) : pid_(pid) {}

  // A process that is stuck in a driver does not die, and is then left behind.
  ~ChildProcess() {
    if (pid_ < 0) return;
    ::kill(pid_, SIGKILL);
    wait_until(std::chrono::steady_clock::now() + std::chrono::seconds(2));
  }

  /// Returns its status, if it has ended by then.
  std::optional<int> wait_until(TimePoint deadline) {
    int status = 0;
    while (::waitpid(pid_, &status, WNOHANG) == 0) {
      if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    pid_ = -1;
    return status;
  }

 private:
  pid_t pid_;
};

[[noreturn]] void work_and_exit(const std::function<std::string()>& work, int output) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const std::string result = work();
  write_all(output, std::as_bytes(std::span(result)));
  ::_exit(0);
}

Ending read_to_end(int input, TimePoint deadline, OnInterruption on_interruption) {
  const bool stops = on_interruption == OnInterruption::stop;
  std::array<pollfd, 2> watched{
      {{input, POLLIN, 0}, {stops ? interruption_descriptor() : -1, POLLIN, 0}}};
  std::array<char, 4 * KiB> buffer{};
  for (std::string text;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        std::min<Duration>(deadline - std::chrono::steady_clock::now(), std::chrono::hours(1)));
    if (stops && interrupted()) return {Ending::Kind::interrupted};
    if (left.count() <= 0) return {Ending::Kind::overdue};
    if (::poll(watched.data(), watched.size(), static_cast<int>(left.count())) <= 0 ||
        watched.front().revents == 0) {
      continue;
    }
    const ssize_t count = ::read(input, buffer.data(), buffer.size());
    if (count <= 0) return {Ending::Kind::finished, text};
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
}

}  // namespace

Ending run_isolated(const std::function<std::string()>& work, Duration deadline,
                    OnInterruption on_interruption) {
  const TimePoint end = deadline_after(std::chrono::steady_clock::now(), deadline);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const io::FileDescriptor input(ends[0]);
  io::FileDescriptor output(ends[1]);
  // An inherited SIG_IGN would discard the child's status.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  const pid_t pid = ::fork();
  if (pid < 0) throw_errno("cannot start a step of the self-test");
  if (pid == 0) work_and_exit(work, output.get());
  ChildProcess child(pid);
  output = {};

  Ending ending = read_to_end(input.get(), end, on_interruption);
  if (ending.kind != Ending::Kind::finished) return ending;
  const std::optional<int> status = child.wait_until(end);
  if (!status) return {Ending::Kind::overdue};
  if (*status == 0) return ending;
  return {Ending::Kind::died, WIFSIGNALED(*status)
                                  ? fmt::format("signal {}", WTERMSIG(*status))
                                  : fmt::format("status {}", WEXITSTATUS(*status))};
}

}  // namespace keyhole::tools::self_test
