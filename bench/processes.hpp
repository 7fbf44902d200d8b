#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "keyhole/registration/clock.hpp"

namespace keyhole::bench {

/// A forked process, which is killed when this is destroyed or its parent dies.
class Child : NonMovable {
 public:
  explicit Child(const std::function<void()>& body);
  ~Child();

  pid_t pid() const noexcept { return pid_; }

 private:
  pid_t pid_;
};

/// The keyhole-server of this build, exporting `folder` writable on loopback.
class ServerProcess : NonMovable {
 public:
  /// Returns once it listens. Throws std::system_error.
  ServerProcess(const std::filesystem::path& folder, const std::filesystem::path& state,
                const std::vector<std::string>& flags);

  /// Kills the server with SIGKILL, and starts it again on the same port.
  void restart();

  pid_t pid() const noexcept { return child_->pid(); }
  const std::string& url() const noexcept { return url_; }
  std::uint16_t tcp_port() const noexcept { return tcp_port_; }

 private:
  std::uint16_t tcp_port_ = 0;
  std::vector<std::string> arguments_;
  std::string url_;
  std::optional<Child> child_;
};

/// Of all of a process's threads.
Duration cpu_time_of(pid_t process);
std::size_t resident_bytes_of(pid_t process);
/// Without `core`, the threads may run on any.
void pin_threads_of(pid_t process, std::optional<unsigned> core);

}  // namespace keyhole::bench
