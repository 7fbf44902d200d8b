// For LD_PRELOAD, to make keyhole-server die between doing a thing and answering.
//
//   DIE_AFTER=FUNCTION[:N]   the process is killed once that has succeeded, for the Nth time;
//                            "any" stands for all those below, and O_CREAT for such an open
//   REFUSE=FUNCTION          it fails with EPERM
//   REFUSE=O_TMPFILE         opening such a file does
//
// Only the server's other threads count, since its first sets up the state folder. Nor do
// the records of version 4's clients.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace {

std::string_view setting(const char* name) {
  const char* const value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

void count(std::string_view function) {
  static std::atomic<long> successes = 0;
  const std::string_view wanted = setting("DIE_AFTER");
  const std::string_view name = wanted.substr(0, wanted.find(':'));
  if (name != function && name != "any") return;
  const long last = name == wanted ? 1 : std::strtol(&wanted[name.size() + 1], nullptr, 10);
  if (++successes == last) static_cast<void>(std::raise(SIGKILL));
}

bool is_about_records(const char* /*path*/, auto... /*rest*/) { return false; }
bool is_about_records(int descriptor, auto... /*rest*/) {
  std::error_code ignored;
  const std::string path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
  return path.find("/keyhole/clients") != std::string::npos;
}

bool counts(auto... arguments) {
  return ::gettid() != ::getpid() && !is_about_records(arguments...);
}

template <class Result = int, class... Arguments>
Result forward(const char* function, Arguments... arguments) {
  const bool is_counted = counts(arguments...);
  if (is_counted && setting("REFUSE") == function) {
    errno = EPERM;
    return -1;
  }
  const Result result =
      reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, function))(arguments...);
  if (is_counted && result >= 0) count(function);
  return result;
}

}  // namespace

// NOLINTBEGIN(*-inconsistent-declaration-parameter-name)
extern "C" {

int fsync(int file) { return forward("fsync", file); }
// NOLINTNEXTLINE(cert-dcl50-cpp): the C library's signature
int openat(int folder, const char* name, int flags, ...) {
  const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = is_unnamed || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (is_unnamed && setting("REFUSE") == "O_TMPFILE") {
    errno = EPERM;
    return -1;
  }
  const auto file = static_cast<int>(::syscall(SYS_openat, folder, name, flags, mode));
  if (file >= 0 && (flags & O_CREAT) != 0 && setting("DIE_AFTER") == "O_CREAT" && counts(folder))
    count("O_CREAT");
  return file;
}
int ftruncate(int file, off_t size) noexcept { return forward("ftruncate", file, size); }
int chmod(const char* path, mode_t mode) noexcept { return forward("chmod", path, mode); }
int mkdirat(int folder, const char* name, mode_t mode) noexcept {
  return forward("mkdirat", folder, name, mode);
}
int mknodat(int folder, const char* name, mode_t mode, dev_t device) noexcept {
  return forward("mknodat", folder, name, mode, device);
}
int symlinkat(const char* target, int folder, const char* name) noexcept {
  return forward("symlinkat", target, folder, name);
}
int linkat(int from, const char* old_name, int to, const char* name, int flags) noexcept {
  return forward("linkat", from, old_name, to, name, flags);
}
int renameat(int from, const char* old_name, int to, const char* name) noexcept {
  return forward("renameat", from, old_name, to, name);
}
int unlinkat(int folder, const char* name, int flags) noexcept {
  return forward("unlinkat", folder, name, flags);
}
ssize_t pwrite(int file, const void* data, size_t size, off_t offset) {
  return forward<ssize_t>("pwrite", file, data, size, offset);
}
}
// NOLINTEND(*-inconsistent-declaration-parameter-name)
