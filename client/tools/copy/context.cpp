#include "keyhole/client/tools/copy/context.hpp"

#include <poll.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/client/tools/copy/errors.hpp"
#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/client/tools/remote.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"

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

CopyContext::CopyContext(std::vector<client::Session*> sessions, CopyOptions chosen)
    : options(std::move(chosen)),
      progress(sessions.front()->loop()),
      sessions_(std::move(sessions)),
      umask_(current_umask()),
      running_(files_in_flight),
      cancel_(sessions_.front()->loop(),
              [this] {
                for (client::Session* session : sessions_) session->cancel(operation_);
              }),
      close_(sessions_.front()->loop(), [this] {
        for (client::Session* session : sessions_) session->close();
      }) {}

io::Waiters& CopyContext::waiters() const noexcept {
  return sessions_.front()->resources().waiters;
}

bool CopyContext::stopped() const noexcept { return stopped_ || interrupted(); }

io::Task<> CopyContext::attempt(const Original& from, const Place& to, io::Task<> work) {
  return attempt_between({from.folder->session(), from.path},
                         {to.folder ? to.folder->session() : nullptr, to.path}, std::move(work));
}

io::Task<> CopyContext::attempt_concurrently(const Original& from, const Place& to,
                                             io::Task<> work) {
  return running_.spawn(attempt(from, to, std::move(work)));
}

io::Task<> CopyContext::attempt_between(Side from, Side to, io::Task<> work) {
  if (stopped()) co_return;
  try {
    co_await std::move(work);
  } catch (const std::system_error& failure) {
    const bool is_of_source = dynamic_cast<const SourceError*>(&failure) != nullptr;
    const auto& [session, path] = is_of_source ? from : to;
    ++tally.failures;
    if (is_of_source) ++tally.source_failures;
    const std::error_code error = failure.code();
    if (!stopped())
      report(path + ": " +
             (session != nullptr ? with_export_remedy(session->url(), error) : error).message());
    stopped_ = stopped_ || affects_every_file(error);
  }
}

bool CopyContext::claim(const FileInfo& old, const FileInfo& source) {
  constexpr std::size_t most_claims = 1'000'000;
  const FileId claimed{old.filesystem_id, old.file_id};
  const FileId claimant{source.filesystem_id, source.file_id};
  if (const auto earlier = claims_.find(claimed); earlier != claims_.end())
    return earlier->second == claimant;
  if (old.links > 1 && claims_.size() < most_claims) claims_.emplace(claimed, claimant);
  return true;
}

void CopyContext::warn_once(const std::string& message) {
  if (warnings_.insert(message).second) report("warning: " + message);
}

io::Task<> CopyContext::run(io::Task<> copy) {
  CurrentOperation operation;
  co_await io::suspend(operation);
  catch_interruptions();
  operation_ = operation.id;
  signals_ = sessions_.front()->loop().watch(interruption_descriptor(), [this] {
    cancel_.expire_after(cancel_delay);
    close_.expire_after(close_delay);
  });
  signals_->await_readable();

  co_await std::move(copy);
  co_await running_.join();

  progress.erase();
  for (const std::string& message : unreported_) print_error(message);
  if (abandoned_.empty()) co_return;
  print_error(fmt::format(
      "{}{} may be left behind; remove it once the server answers", abandoned_.front(),
      abandoned_.size() > 1 ? fmt::format(" (and {} like it)", abandoned_.size() - 1) : ""));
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

}  // namespace keyhole::tools
