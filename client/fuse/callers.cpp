#include "keyhole/client/fuse/callers.hpp"

#include <linux/capability.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "keyhole/client/fuse/proc.hpp"

namespace keyhole::fuse {
namespace {

constexpr std::size_t most_known_callers = 256;
constexpr Duration known_for = std::chrono::seconds(1);

std::string read_proc_of(pid_t thread, const char* name) {
  return read_proc(std::to_string(thread) + "/" + name);
}

// The rest of one line of a thread's status.
std::istringstream field(const std::string& status, const std::string& name) {
  const std::size_t line = status.find("\n" + name + ":");
  if (line == std::string::npos) return {};
  const std::size_t start = line + name.size() + 2;
  return std::istringstream(status.substr(start, status.find('\n', start) - start));
}

std::uint64_t mask(const std::string& status, const std::string& name) {
  std::uint64_t bits = 0;
  field(status, name) >> std::hex >> bits;
  return bits;
}

}  // namespace

Callers::Callers(const ClientOptions& options, Clock& clock)
    : options_(options), clock_(clock), owner_(::geteuid()) {}

File Callers::as_caller(const fuse_ctx& caller, const File& file) {
  const bool stands_in = caller.uid == owner_ && (options_.uid || options_.gid);
  if (stands_in || options_.flavor == rpc::AuthFlavor::none) return file.as(File());
  if (known_.size() > most_known_callers) known_.clear();
  Known& known = known_[{caller.pid, caller.uid, caller.gid}];
  if (known.until > clock_.now()) return file.as(known.example);

  const std::string status = read_proc_of(caller.pid, "status");
  rpc::Identity identity{caller.uid, caller.gid};
  std::istringstream groups = field(status, "Groups");
  while (identity.group_count < rpc::Identity::max_groups &&
         groups >> identity.group_slots[identity.group_count]) {
    ++identity.group_count;
  }
  // The kernel's own requests have no thread.
  const bool is_own = status.empty() && caller.uid == owner_;
  // Reading /proc takes as long as an RPC, so the result is cached if the groups cannot change, or
  // if the caller is root.
  const bool may_change = caller.uid != 0 && (mask(status, "CapPrm") & (1U << CAP_SETGID)) != 0;
  known = {is_own ? File() : File().as(identity),
           may_change ? TimePoint() : clock_.now() + known_for};
  return file.as(known.example);
}

pid_t process_of_thread(pid_t thread) {
  pid_t process = 0;
  field(read_proc_of(thread, "status"), "Tgid") >> process;
  return process;
}

// FUSE interrupts a request for any signal, but programs do not expect a timer to fail file I/O.
bool is_being_stopped(pid_t thread) {
  constexpr std::uint64_t stopping = (1U << (SIGKILL - 1)) | (1U << (SIGINT - 1)) |
                                     (1U << (SIGTERM - 1)) | (1U << (SIGQUIT - 1)) |
                                     (1U << (SIGHUP - 1));
  const std::string status = read_proc_of(thread, "status");
  return status.empty() || ((mask(status, "SigPnd") | mask(status, "ShdPnd")) & stopping) != 0;
}

bool is_exiting(pid_t thread) {
  constexpr unsigned exiting = 0x4;     // the kernel's PF_EXITING
  constexpr int fields_after_name = 7;  // up to the flags; see proc(5)
  const std::string line = read_proc_of(thread, "stat");
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int count = 1; count < fields_after_name; ++count) fields >> skipped;
  unsigned flags = 0;
  return fields >> flags && (flags & exiting) != 0;
}

}  // namespace keyhole::fuse
