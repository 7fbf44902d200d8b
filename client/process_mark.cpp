#include "keyhole/client/process_mark.hpp"

#include <pthread.h>

#include "keyhole/registration/error.hpp"

namespace keyhole::client {
namespace {

// Cheaper than getpid(), and changed only while the process has one thread.
std::uint64_t forks = 0;

}  // namespace

ProcessMark::ProcessMark() : generation_(forks) {
  static const int failure = ::pthread_atfork(nullptr, nullptr, [] { ++forks; });
  if (failure != 0) throw_if(errno_error(failure));
}

bool ProcessMark::is_inherited() const noexcept { return generation_ != forks; }

void ProcessMark::require_own() const {
  // Not through explain(), whose lock another thread may have held at the fork.
  if (is_inherited())
    throw std::system_error(
        errno_error(ECHILD),
        "this client belongs to the parent process; make a new one after fork()");
}

}  // namespace keyhole::client
