#include "state.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

namespace fake_verbs {
namespace {

// A child of fork() must not inherit the mutex from a thread that it lacks.
struct ForkSafeMutex : std::mutex {
  ForkSafeMutex() {
    const auto release = [] { the<ForkSafeMutex>().unlock(); };
    ::pthread_atfork([] { the<ForkSafeMutex>().lock(); }, release, release);
  }
};

}  // namespace

void abort_with(const std::string& message) {
  fmt::print(stderr, "fake verbs: {}\n", message);
  std::abort();
}

Lock::Lock() : unique_lock(the<ForkSafeMutex>()) {}

}  // namespace fake_verbs
