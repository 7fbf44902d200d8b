#include "keyhole/client/tools/copy_context.hpp"

#include <poll.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "keyhole/client/core/types.hpp"
#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/client/tools/remote.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::tools {
namespace {

constexpr std::size_t files_in_flight = 64;
// The delays after a signal until calls are cancelled, and until the cleanup is given up too.
constexpr Duration cancel_delay = std::chrono::milliseconds(250);
constexpr Duration close_delay = std::chrono::seconds(2);

bool affects_every_file(std::error_code error) {
  return (error.default_error_condition().category() == error_category() &&
          error != Errc::writes_lost) ||
         error == std::errc::timed_out || error == std::errc::connection_refused ||
         error == std::errc::host_unreachable || error == std::errc::network_unreachable ||
         error == std::errc::read_only_file_system || error == std::errc::no_space_on_device;
}

struct CurrentOperation {
  bool start(std::coroutine_handle<> /*task*/, io::OperationId operation) {
    id = operation;
    return false;
  }

  io::OperationId id{};
};

}  // namespace

Paths Paths::operator/(const std::string& name) const {
  const auto join = [&](const std::string& folder) {
    return folder + (folder.ends_with('/') ? "" : "/") + name;
  };
  return {join(local), join(remote)};
}

CopyContext::CopyContext(client::Session& session, bool keep_attributes)
    : keeps_attributes(keep_attributes),
      progress(session.loop()),
      session_(session),
      umask_(current_umask()),
      running_(files_in_flight),
      cancel_(session.loop(), [this] { session_.cancel(operation_); }),
      close_(session.loop(), [this] { session_.close(); }) {}

std::string CopyContext::temporary_name() {
  return fmt::format(".keyhole-{:016x}", io::random_value<std::uint64_t>());
}

bool CopyContext::stopped() const noexcept { return stopped_ || interrupted(); }

io::Task<> CopyContext::attempt(Paths paths, io::Task<> work) {
  if (stopped()) co_return;
  try {
    co_await std::move(work);
  } catch (const std::system_error& failure) {
    ++failures;
    if (!stopped()) report(describe(paths, failure));
    stopped_ = stopped_ || affects_every_file(failure.code());
  }
}

io::Task<> CopyContext::attempt_concurrently(Paths paths, io::Task<> work) {
  return running_.spawn(attempt(std::move(paths), std::move(work)));
}

void CopyContext::attempt_last(Paths paths, io::Task<> work) {
  last_.push_back(attempt(std::move(paths), std::move(work)));
}

io::Task<> CopyContext::run(io::Task<> copy) {
  CurrentOperation operation;
  co_await io::suspend(operation);
  catch_interruptions();
  operation_ = operation.id;
  signals_ = session_.loop().watch(interruption_descriptor(), [this] {
    cancel_.expire_after(cancel_delay);
    close_.expire_after(close_delay);
  });
  signals_->await_readable();

  co_await std::move(copy);
  co_await running_.join();
  for (io::Task<>& work : last_) co_await std::move(work);

  progress.erase();
  for (const std::string& message : unreported_) print_error(message);
  if (abandoned_.empty()) co_return;
  print_error(fmt::format(
      "{}{} may be left behind; remove it once the server answers", abandoned_.front(),
      abandoned_.size() > 1 ? fmt::format(" (and {} like it)", abandoned_.size() - 1) : ""));
}

std::string CopyContext::describe(const Paths& paths, const std::system_error& failure) const {
  const std::error_code error = failure.code();
  if (dynamic_cast<const LocalError*>(&failure) != nullptr ||
      dynamic_cast<const std::filesystem::filesystem_error*>(&failure) != nullptr) {
    return paths.local + ": " + error.message();
  }
  return paths.remote + ": " + with_export_remedy(session_.url(), error).message();
}

// Waiting for a slow reader of standard error would let the calls in flight time out.
void CopyContext::report(std::string message) {
  unreported_.push_back(std::move(message));
  while (!unreported_.empty() && is_ready(STDERR_FILENO, POLLOUT)) {
    progress.erase();
    print_error(unreported_.front());
    unreported_.pop_front();
  }
}

// A writer can restore mtime, but not ctime. So a new ctime counts too, unless a change of the
// links, the mode or the owner explains it.
bool may_be_torn(const FileAttributes& before, const FileAttributes& after) noexcept {
  const auto rest = [](const FileAttributes& file) {
    return std::tie(file.links, file.mode, file.uid, file.gid);
  };
  return before.size != after.size || before.modified != after.modified ||
         (before.changed != after.changed && rest(before) == rest(after));
}

std::error_code changed_source_error() {
  return explain(errno_error(EAGAIN),
                 "it changed while it was being read; copy it again once nothing writes to it");
}

std::error_code special_source_error() {
  return explain(errno_error(EINVAL), "not copied: it is not a file, a folder or a symbolic link");
}

std::error_code special_target_error() {
  return explain(errno_error(EINVAL),
                 "not replaced: it is a FIFO, a socket or a device; remove it first");
}

std::error_code dangling_target_error() {
  return explain(errno_error(ENOENT),
                 "not written: it is a dangling symbolic link; remove it, or name its target");
}

std::error_code into_itself_error() {
  return explain(errno_error(EINVAL),
                 "cannot copy a folder into itself; choose a target outside it");
}

std::error_code unwritable_folder_error(std::error_code cause) {
  if (cause != std::errc::permission_denied) return cause;
  return explain(cause,
                 "its folder is not writable, and a file is replaced by renaming a complete copy "
                 "over it; make the folder writable");
}

}  // namespace keyhole::tools
