#include "keyhole/client/tools/copy_context.hpp"

#include <sys/stat.h>

#include <fmt/format.h>

#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/random.hpp"

namespace keyhole::tools {
namespace {

constexpr std::size_t files_in_flight = 64;
constexpr std::size_t bytes_in_flight_per_file = 4 * MiB;
constexpr std::size_t most_lanes = 32;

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

}  // namespace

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
      serve_(session.loop(), [this] { serve_borrowers(); }) {}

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

io::Task<> CopyContext::attempt(std::string path, io::Task<> work) {
  if (stopped_) co_return;
  try {
    co_await std::move(work);
  } catch (const std::system_error& failure) {
    ++failures;
    if (!stopped_) print_error(path + ": " + failure.code().message());
    stopped_ = stopped_ || affects_every_file(failure.code());
  }
}

io::Task<> CopyContext::attempt_concurrently(std::string path, io::Task<> work) {
  return running_.spawn(attempt(std::move(path), std::move(work)));
}

void CopyContext::attempt_last(std::string path, io::Task<> work) {
  last_.push_back(attempt(std::move(path), std::move(work)));
}

io::Task<> CopyContext::finish() {
  co_await running_.join();
  for (io::Task<>& work : last_) co_await std::move(work);
}

void refuse_special_file() {
  throw std::system_error(
      explain(errno_error(EINVAL), "not copied: it is not a file, a folder or a symbolic link"));
}

}  // namespace keyhole::tools
