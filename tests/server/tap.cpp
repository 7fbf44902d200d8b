#include "server/tap.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <utility>

namespace keyhole::test {
namespace {

std::mutex mutex;
std::condition_variable changed;
std::map<Tap::Function, Tap*> taps;

template <class Result, class... Arguments>
Result forward(Tap::Function function, const char* name, Result failed, int descriptor,
               Arguments... arguments) {
  if (const int failure = Tap::pass(function, descriptor); failure != 0) {
    errno = failure;
    return failed;
  }
  return reinterpret_cast<Result (*)(int, Arguments...)>(::dlsym(RTLD_NEXT, name))(descriptor,
                                                                                   arguments...);
}

}  // namespace

Tap::Tap(Function function) : function_(function) {
  const std::scoped_lock lock(mutex);
  taps[function_] = this;
}

Tap::~Tap() {
  release();
  const std::scoped_lock lock(mutex);
  taps.erase(function_);
}

std::vector<std::uint64_t> Tap::inodes() const {
  const std::scoped_lock lock(mutex);
  return inodes_;
}

void Tap::hold(std::size_t count) {
  const std::scoped_lock lock(mutex);
  to_hold_ = count;
  released_ = false;
}

void Tap::release() {
  std::unique_lock lock(mutex);
  to_hold_ = 0;
  released_ = true;
  changed.notify_all();
  changed.wait(lock, [this] { return held_ == 0; });
}

bool Tap::await(io::OwnedLoop& loop, std::size_t calls) const {
  for (int round = 0; round < 30'000; ++round) {
    if (loop.run_until([&] { return inodes().size() >= calls; }, std::chrono::milliseconds(1)))
      return true;
  }
  return false;
}

void Tap::fail_next(int number) {
  const std::scoped_lock lock(mutex);
  failure_ = number;
}

int Tap::pass(Function function, int descriptor) {
  std::unique_lock lock(mutex);
  if (!taps.contains(function)) return 0;
  Tap& tap = *taps[function];
  struct stat status{};
  ::fstat(descriptor, &status);
  tap.inodes_.push_back(status.st_ino);
  const int failure = std::exchange(tap.failure_, 0);
  if (tap.to_hold_ > 0) {
    --tap.to_hold_;
    ++tap.held_;
    changed.wait(lock, [&] { return tap.released_; });
    --tap.held_;
    changed.notify_all();
  }
  return failure;
}

}  // namespace keyhole::test

// NOLINTBEGIN(*-inconsistent-declaration-parameter-name)
using Function = keyhole::test::Tap::Function;
using keyhole::test::forward;

int fsync(int descriptor) { return forward(Function::fsync, "fsync", -1, descriptor); }
int fdatasync(int descriptor) { return forward(Function::fdatasync, "fdatasync", -1, descriptor); }
int syncfs(int descriptor) noexcept { return forward(Function::syncfs, "syncfs", -1, descriptor); }
DIR* fdopendir(int descriptor) {
  return forward<DIR*>(Function::fdopendir, "fdopendir", nullptr, descriptor);
}
ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  return forward<ssize_t>(Function::pwrite, "pwrite", -1, descriptor, data, size, offset);
}
// NOLINTEND(*-inconsistent-declaration-parameter-name)
