#include "keyhole/rpcrdma/io/os/process_mark.hpp"

#include <pthread.h>

#include "keyhole/registration/error.hpp"

namespace keyhole::io {
namespace {

// Counting forks is cheaper than getpid(). Only a new child, with one thread, changes the count.
std::uint64_t forks = 0;

}  // namespace

ProcessMark::ProcessMark() : generation_(forks) {
  static const int failure = ::pthread_atfork(nullptr, nullptr, [] { ++forks; });
  if (failure != 0) throw_if(errno_error(failure));
}

bool ProcessMark::is_inherited() const noexcept { return generation_ != forks; }

}  // namespace keyhole::io
