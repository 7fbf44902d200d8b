#include <sys/signalfd.h>

#include <csignal>
#include <iostream>

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/io/os/standard_descriptors.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"
#include "keyhole/server/program/command_line.hpp"
#include "keyhole/server/program/process.hpp"
#include "keyhole/server/program/reports.hpp"

namespace keyhole::server {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;
// Limits the shutdown, if clients neither finish their calls nor read their replies.
constexpr Duration drain_patience = std::chrono::seconds(20);

constexpr std::size_t most_queued_log_lines = 1024;

// The log may lie on a file system that is stuck, so a thread of its own writes it.
class Log {
 public:
  void operator()(const std::string& message) const { logger_->warn("{}", io::printable(message)); }

 private:
  static void block_signals() {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  }

  std::shared_ptr<spdlog::details::thread_pool> writer_ =
      std::make_shared<spdlog::details::thread_pool>(most_queued_log_lines, 1, block_signals);
  std::shared_ptr<spdlog::logger> logger_ = std::make_shared<spdlog::async_logger>(
      "keyhole-server", std::make_shared<spdlog::sinks::stderr_sink_mt>(), writer_,
      spdlog::async_overflow_policy::overrun_oldest);
};

class Daemon : NonMovable {
 public:
  explicit Daemon(const ServerConfig& config) : server_(loop_.context(), config) {
    watch_->await_readable();
    std::cout << announcement(server_, config) << std::flush;
    notify_service_manager("READY=1");
  }

  void run() { loop_.run(); }

 private:
  void on_signals() {
    signalfd_siginfo signal{};
    while (::read(signals_.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGUSR1) {
        std::cout << as_json(server_.statistics()) << std::flush;
      } else if (give_up_.running()) {
        loop_.stop();
      } else {
        notify_service_manager("STOPPING=1");
        give_up_.expire_after(drain_patience);
        server_.drain([this] { loop_.stop(); });
      }
    }
    watch_->await_readable();
  }

  io::FileDescriptor signals_ = prepare_process();
  io::OwnedLoop loop_;
  Server server_;
  std::unique_ptr<io::Watch> watch_ = loop_.loop().watch(signals_.get(), [this] { on_signals(); });
  Timer give_up_{loop_.loop(), [this] { loop_.stop(); }};
};

}  // namespace
}  // namespace keyhole::server

int main(int argc, char** argv) {
  using namespace keyhole;
  try {
    io::reserve_standard_descriptors();
    if (const auto config = server::parse_command_line(argc, argv, server::Log()))
      server::Daemon(*config).run();
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << "keyhole-server: " << io::printable(failure.what()) << '\n';
    const auto* error = dynamic_cast<const std::system_error*>(&failure);
    return error != nullptr && error->code() == Errc::invalid_option ? server::exit_usage
                                                                     : server::exit_failed;
  }
}
