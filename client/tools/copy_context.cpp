#include "keyhole/client/tools/copy_context.hpp"

#include <poll.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/client/tools/remote.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/random.hpp"

namespace keyhole::tools {
namespace {

constexpr std::size_t files_in_flight = 64;
constexpr std::size_t bytes_in_flight_per_file = 4 * MiB;
constexpr std::size_t most_lanes = 32;

// After a signal: when calls in flight are cancelled, and when removing drafts is given up too.
constexpr Duration cancel_delay = std::chrono::milliseconds(250);
constexpr Duration close_delay = std::chrono::seconds(2);

mode_t current_umask() {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  return mask;
}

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

struct CopyContext::Borrower {
  bool start(std::coroutine_handle<> waiting, io::OperationId /*operation*/) {
    if (context.borrowers_.empty()) buffer = context.session_.buffers().try_allocate(size);
    if (buffer) return false;
    task = waiting;
    context.borrowers_.push_back(this);
    return true;
  }

  CopyContext& context;
  std::size_t size;
  Buffer buffer{};
  std::coroutine_handle<> task{};
};

CopyContext::Loan::~Loan() {
  if (buffer_ && !context_.borrowers_.empty()) context_.serve_.expire_after(Duration::zero());
}

CopyContext::CopyContext(client::Session& session)
    : session_(session),
      umask_(current_umask()),
      running_(files_in_flight),
      serve_(session.loop(), [this] { serve_borrowers(); }),
      cancel_(session.loop(), [this] { session_.cancel(operation_); }),
      close_(session.loop(), [this] { session_.close(); }) {}

CopyContext::Pipeline CopyContext::pipeline_for(std::uint64_t file_size,
                                                std::size_t transfer_size) const noexcept {
  const std::size_t largest = std::min(transfer_size, session_.buffers().memory().size());
  // One byte more than the file, so that a single short read shows where it ends.
  if (file_size < largest) return {std::min(largest, std::max(file_size + 1, 2 * KiB)), 1};
  return {largest,
          std::min({(file_size / largest) + 1, bytes_in_flight_per_file / largest, most_lanes})};
}

io::Task<CopyContext::Loan> CopyContext::borrow(std::size_t size) {
  Borrower borrower{*this, size};
  co_await io::suspend(borrower);
  co_return Loan(*this, std::move(borrower.buffer));
}

void CopyContext::serve_borrowers() {
  while (!borrowers_.empty()) {
    Borrower& next = *borrowers_.front();
    next.buffer = session_.buffers().try_allocate(next.size);
    if (!next.buffer) return;
    borrowers_.pop_front();
    next.task.resume();
  }
}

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
  return paths.remote + ": " + with_squash_hint(session_.url(), error).message();
}

// Waiting for a slow reader of standard error would let the calls in flight time out.
void CopyContext::report(std::string message) {
  unreported_.push_back(std::move(message));
  while (!unreported_.empty() && is_ready(STDERR_FILENO, POLLOUT)) {
    print_error(unreported_.front());
    unreported_.pop_front();
  }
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
