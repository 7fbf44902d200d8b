#include <csignal>
#include <iostream>

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/standard_descriptors.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"
#include "keyhole/server/program/actions.hpp"

namespace keyhole::server {
namespace {

constexpr std::size_t most_queued_log_lines = 1024;

// The log may lie on a file system that is stuck, so a thread of its own writes it.
class LogWriter {
 public:
  LogWriter()
      : writer_(std::make_shared<spdlog::details::thread_pool>(most_queued_log_lines, 1,
                                                               block_signals)) {
    logger_ = std::make_shared<spdlog::async_logger>(  // NOLINT(*-prefer-member-initializer)
        "keyhole-server", std::make_shared<spdlog::sinks::stderr_sink_mt>(), writer_,
        spdlog::async_overflow_policy::overrun_oldest);
  }

  std::function<void(const std::string&)> at(spdlog::level::level_enum level) const {
    return [writer = *this, level](const std::string& message) {
      writer.logger_->log(level, "{}", io::printable(message));
    };
  }

 private:
  static void block_signals() {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  }

  std::shared_ptr<spdlog::logger> logger_;  // outlives the thread that writes through it
  std::shared_ptr<spdlog::details::thread_pool> writer_;
};

int run(int argc, char** argv) {
  const LogWriter log;
  std::optional<Invocation> asked = parse_command_line(argc, argv, log.at(spdlog::level::warn));
  if (!asked) return exit_done;
  asked->config.log_event = log.at(spdlog::level::info);
  switch (asked->action) {
    case Invocation::Action::check: return check_exports(*asked);
    case Invocation::Action::status: return show_status(*asked);
    default: return serve(*asked);
  }
}

}  // namespace
}  // namespace keyhole::server

int main(int argc, char** argv) {
  using namespace keyhole;
  try {
    io::reserve_standard_descriptors();
    return server::run(argc, argv);
  } catch (const std::exception& failure) {
    std::cerr << "keyhole-server: " << io::printable(failure.what()) << '\n';
    const auto* error = dynamic_cast<const std::system_error*>(&failure);
    return error != nullptr && error->code() == Errc::invalid_option ? server::exit_usage
                                                                     : server::exit_failed;
  }
}
