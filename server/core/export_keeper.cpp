#include "keyhole/server/core/export_keeper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "keyhole/registration/error.hpp"

namespace keyhole::server {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds retry_interval = std::chrono::seconds(2);
constexpr milliseconds name_lifetime = std::chrono::minutes(5);
// Mounts tend to come many at a time.
constexpr milliseconds pause_between_builds{100};

}  // namespace

ExportKeeper::ExportKeeper(std::vector<ExportConfig> configs, Storage storage, Log& log)
    : log_(log),
      builder_(std::move(storage)),
      configs_(std::move(configs)),
      mount_table_(::open("/proc/self/mounts", O_RDONLY | O_CLOEXEC)),
      wake_up_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_up_) throw_errno("cannot make an eventfd");
  if (configs_.empty()) throw_error(Errc::invalid_option, "there is nothing to export");
  rebuild(configs_, ExportBuilder::Links::followed_anew);
}

void ExportKeeper::start(std::function<void()> on_changed) {
  const std::scoped_lock lock(build_mutex_);
  on_changed_ = std::move(on_changed);
  start_thread_if_needed();
}

void ExportKeeper::stop() {
  stopping_ = true;
  ::eventfd_write(wake_up_.get(), 1);
  if (thread_.joinable()) thread_.join();
}

void ExportKeeper::reconfigure(std::vector<ExportConfig> configs) {
  const std::scoped_lock lock(build_mutex_);
  rebuild(configs, ExportBuilder::Links::followed_anew);
  configs_ = std::move(configs);
  ::eventfd_write(wake_up_.get(), 1);
  start_thread_if_needed();
}

ExportBuilder::Result ExportKeeper::current() const {
  const std::scoped_lock lock(current_mutex_);
  return current_;
}

void ExportKeeper::rebuild(const std::vector<ExportConfig>& configs, ExportBuilder::Links links) {
  const ExportBuilder::Result before = current();
  ExportBuilder::Result result = builder_.build(configs, links);
  for (const std::string& problem : result.problems) {
    if (!before.problems.contains(problem))
      log_(Log::Kind::export_problem, problem + " (it will be tried again)");
  }
  const auto log_all_but = [this](const ExportSet& some, const ExportSet& others,
                                  const std::string& what) {
    for (const Export& exported : some) {
      if (!others.holds(*exported.volume()))
        log_(Log::Kind::export_change, what + exported.volume()->path().string());
    }
  };
  if (before.exports) {
    log_all_but(*before.exports, *result.exports, "no longer serving ");
    log_all_but(*result.exports, *before.exports, "now serving ");
  }
  const std::scoped_lock lock(current_mutex_);
  current_ = std::move(result);
}

void ExportKeeper::start_thread_if_needed() {
  const ExportBuilder::Result now = current();
  if (!thread_.joinable() && (now.depends_on_mounts || now.depends_on_names))
    thread_ = std::thread([this] { watch(); });
}

void ExportKeeper::watch() {
  while (!stopping_) {
    milliseconds wait{-1};
    {
      const std::scoped_lock lock(current_mutex_);
      if (current_.depends_on_names) wait = name_lifetime;
      if (!current_.problems.empty()) wait = retry_interval;
    }
    // The kernel signals a change of the mounts as POLLPRI.
    std::array<pollfd, 2> events{{{wake_up_.get(), POLLIN}, {mount_table_.get(), POLLPRI}}};
    ::poll(events.data(), events.size(), static_cast<int>(wait.count()));
    eventfd_t count = 0;
    if (::eventfd_read(wake_up_.get(), &count) == 0 && events[1].revents == 0) continue;
    try {
      const std::scoped_lock lock(build_mutex_);
      rebuild(configs_, ExportBuilder::Links::as_before);
      on_changed_();
    } catch (const std::exception& failure) {
      log_(Log::Kind::export_problem,
           std::string("the exports stay as they were: ") + failure.what());
    }
    std::this_thread::sleep_for(pause_between_builds);
  }
}

}  // namespace keyhole::server
