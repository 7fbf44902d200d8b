#include "keyhole/bench/processes.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "keyhole/client/url.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::bench {
namespace {

namespace fs = std::filesystem;

fs::path proc_entry(pid_t process, const char* name) {
  return fs::path("/proc") / std::to_string(process) / name;
}

std::string read_line(int descriptor) {
  std::string line;
  for (char letter = 0; letter != '\n'; line += letter) {
    if (::read(descriptor, &letter, 1) != 1)
      throw_if(explain(errno_error(ECHILD), "keyhole-server did not start"));
  }
  line.pop_back();
  return line;
}

}  // namespace

Child::Child(const std::function<void()>& body) : pid_(::fork()) {
  if (pid_ < 0) throw_errno("cannot fork");
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    body();
  } catch (const std::exception&) {  // NOLINT(*-empty-catch): its parent will miss it
  }
  ::_exit(1);
}

Child::~Child() {
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

ServerProcess::ServerProcess(const fs::path& folder, const fs::path& state,
                             const std::vector<std::string>& flags)
    : arguments_{fs::read_symlink("/proc/self/exe").parent_path() / "../bin/keyhole-server",
                 folder,
                 "--rw",
                 "--no-root-squash",
                 "--tcp-port=0",
                 "--rpcbind=off",
                 "--state-dir=" + state.string()} {
  arguments_.insert(arguments_.end(), flags.begin(), flags.end());
  arguments_.emplace_back("--rdma-port=0");
  restart();
  arguments_.back() = "--rdma-port=" + std::to_string(Url::parse(url_).options.port.value_or(0));
}

void ServerProcess::restart() {
  child_.reset();
  std::vector<char*> pointers(arguments_.size() + 1);
  std::ranges::transform(arguments_, pointers.begin(),
                         [](std::string& word) { return word.data(); });
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const io::FileDescriptor announcement(ends[0]);
  {
    const io::FileDescriptor output(ends[1]);
    child_.emplace([&] {
      ::dup2(output.get(), STDOUT_FILENO);
      ::execv(pointers.front(), pointers.data());
    });
  }
  for (std::string line; !line.starts_with("mount "); line = read_line(announcement.get())) {
    if (url_.empty() && line.starts_with("nfs://")) url_ = line;
    if (line.starts_with("ready"))
      tcp_port_ = static_cast<std::uint16_t>(std::stoul(line.substr(line.rfind(':') + 1)));
  }
}

Duration cpu_time_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(process, &clock) != 0 || ::clock_gettime(clock, &time) != 0) {
    throw_if(explain(errno_error(ESRCH), "process " + std::to_string(process) + " is gone"));
  }
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::size_t resident_bytes_of(pid_t process) {
  std::size_t mapped = 0;
  std::size_t resident = 0;
  if (!(std::ifstream(proc_entry(process, "statm")) >> mapped >> resident))
    throw_errno("cannot read a process's memory use");
  return resident * page_size();
}

void pin_threads_of(pid_t process, std::optional<unsigned> core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (unsigned index = 0; index < CPU_SETSIZE; ++index) {
    if (core.value_or(index) == index) CPU_SET(index, &cores);
  }
  for (const fs::directory_entry& thread : fs::directory_iterator(proc_entry(process, "task"))) {
    if (::sched_setaffinity(std::stoi(thread.path().filename()), sizeof cores, &cores) != 0 &&
        errno != ESRCH) {
      throw_errno("cannot pin a thread");
    }
  }
}

}  // namespace keyhole::bench
