#include "keyhole/server/program/process.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "keyhole/registration/error.hpp"

namespace keyhole::server {
namespace {

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// Data is written with the server's credentials, whose CAP_SYS_RESOURCE would override quotas.
void drop_cap_sys_resource() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (::syscall(SYS_capget, &header, sets.data()) != 0) return;
  sets[0].effective &= ~(1U << CAP_SYS_RESOURCE);
  sets[0].permitted &= ~(1U << CAP_SYS_RESOURCE);
  ::syscall(SYS_capset, &header, sets.data());
}

}  // namespace

io::FileDescriptor prepare_process() {
  ::umask(0);
  raise_descriptor_limit();
  drop_cap_sys_resource();
  // A closed log or a file size limit is an error for one call, not the end of the server.
  for (const int harmless : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(harmless, SIG_IGN));

  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  io::FileDescriptor descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor) throw_errno("cannot catch signals");
  return descriptor;
}

void notify_service_manager(const char* state) noexcept {
  const char* path = std::getenv("NOTIFY_SOCKET");  // NOLINT(*-mt-unsafe): nothing sets any
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = path != nullptr ? std::strlen(path) : 0;
  if (length == 0 || length >= sizeof address.sun_path) return;
  std::memcpy(static_cast<char*>(address.sun_path), path, length);
  if (*path == '@') address.sun_path[0] = 0;  // an abstract name
  const io::FileDescriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), state, std::strlen(state), 0, reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
}

}  // namespace keyhole::server
