#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

namespace keyhole::test {

/// Returns whether `body` returned true in a forked child.
inline bool in_child(const std::function<bool()>& body) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    ::_exit(body() ? 0 : 1);
  }
  int status = -1;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace keyhole::test
