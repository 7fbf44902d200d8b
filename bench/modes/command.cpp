#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>

#include <fmt/format.h>

#include "keyhole/bench/commands.hpp"
#include "keyhole/bench/modes/contenders.hpp"
#include "keyhole/bench/modes/reports.hpp"
#include "keyhole/bench/modes/rounds.hpp"
#include "keyhole/bench/prose.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/registration/pin_budget.hpp"

namespace keyhole::bench {
namespace {

volatile std::sig_atomic_t interrupted = 0;

// So that the files are removed. A second signal ends the process at once.
void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) { interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
}

class ProgressBar : NonMovable {
 public:
  ~ProgressBar() {
    if (shown_) std::cerr << "\r\033[K";
  }

  void show(double share) const {
    constexpr std::size_t width = 40;
    const auto percent = static_cast<std::size_t>(100 * std::min(share, 1.0));
    if (shown_)
      std::cerr << fmt::format("\r[{:<{}}] {}%", std::string(percent * width / 100, '#'), width,
                               percent);
  }

 private:
  bool shown_ = ::isatty(STDERR_FILENO) != 0;
};

// Opened before the run, so that a bad path costs no measurements.
class OutputFile {
 public:
  explicit OutputFile(std::string path) : path_(std::move(path)) {
    if (!path_.empty() && !std::ofstream(path_, std::ios::app))
      throw_errno("cannot write " + path_);
  }

  void write(const std::string& contents) const {
    if (!path_.empty() && !(std::ofstream(path_) << contents << std::flush))
      throw_errno("cannot write " + path_);
  }

 private:
  std::string path_;
};

std::vector<Workload> choose_workloads(const Target& target, const RealClient& client,
                                       const Selection& selection, std::size_t memory) {
  const std::vector<Pinning> pinnings = usable_pinnings(target, client, selection.pinnings,
                                                        selection.full || selection == Selection{});
  std::vector<Workload> workloads = workloads_for(selection, client.usual, pinnings, memory);
  if (workloads.empty()) throw_if(pin_budget::exhausted_error());
  return workloads;
}

std::string caveat_for(const RealClient& client) {
  const bool adapter = client.fabric == fabric::Kind::verbs && !client.device.starts_with("rxe") &&
                       !client.device.starts_with("siw");
  if (adapter) return "";
  return client.device + " is a software fabric: its figures do not predict an RDMA adapter's.";
}

Report measure(const Target& target, const CommonFlags& common, const ModesFlags& flags,
               bool server_cpu) {
  const RealClient client = real_client(target);
  // On `verbs`, a server in this process pins as much again.
  const std::size_t memory =
      std::min(16 * MiB, pin_budget::limit() / (client.fabric == fabric::Kind::verbs ? 4 : 2));
  const std::vector<Workload> workloads = choose_workloads(target, client, flags.selection, memory);

  const Pinning pinning = workloads.front().pinning;
  std::vector<std::string> contenders = usable_contenders(target, pinning, common.strategies);
  if (common.strategies.empty() && !flags.repetitions) {
    const std::vector<std::string> variants = variants_of_auto(target, pinning);
    contenders.insert(std::ranges::find(contenders, "inline"), variants.begin(), variants.end());
  }

  const ProgressBar progress;
  const auto on_step = [&](double share) {
    if (interrupted != 0) throw_if(explain(errno_error(EINTR), "interrupted"));
    progress.show(share);
  };
  // Longer repetitions need as many rounds for a verdict.
  const std::size_t usual_limit = std::max<std::size_t>(60, 3 * workloads.size()) *
                                  std::max<std::size_t>(flags.milliseconds / 15, 1);
  const Method method{.repetitions = flags.repetitions,
                      .time_limit = std::chrono::seconds(flags.seconds.value_or(usual_limit)),
                      .time = std::chrono::milliseconds(flags.milliseconds),
                      .threshold = flags.threshold_percent / 100.0,
                      .memory = memory,
                      .server_cpu = server_cpu,
                      .on_step = on_step};
  Report report = run_rounds(target, client, workloads, contenders, method);
  report.device = client.device;
  report.method = fmt::format(
      "Random I/O on a cached file; {} with repetitions of {} ms, each after a warm-up.",

      counted(report.rounds, "round"), flags.milliseconds);
  report.caveat = caveat_for(client);
  return report;
}

}  // namespace

int modes_command(const CommonFlags& common, const ModesFlags& flags) {
  Url url = flags.url.empty() ? Url() : Url::parse(flags.url);
  url.options.set_all(flags.options);
  if (url.options.protocol != Protocol::rdma) {
    throw_error(Errc::invalid_option, "leave out proto=tcp; plain TCP has rows of its own");
  }
  const OutputFile html(flags.html);
  const OutputFile svg(flags.svg);
  catch_interruptions();

  io::OwnedLoop loop;
  std::optional<OwnServer> server;
  if (flags.url.empty()) {
    url = server.emplace(Site::choose(common.fabric, common.address), loop, url.options.rdma.poll)
              .url();
    url.options.set_all(flags.options);
  } else if (common.fabric) {
    url.options.rdma.fabric = common.fabric;
  }
  url.options.soft = true;
  url.options.retransmissions = 0;
  const Target target(loop, url, server ? server->tcp_port() : flags.tcp_port,
                      server ? Target::Owner::this_process : Target::Owner::another);
  const Report report = measure(target, common, flags, server && server->has_own_thread());

  const auto as_words = flags.details ? as_detailed_text : as_text;
  std::cout << (common.json ? as_json : flags.csv ? as_csv : as_words)(report) << std::flush;
  if (!std::cout) throw_errno("cannot write to standard output");
  html.write(as_html(report));
  svg.write(as_svg(report));
  return 0;
}

}  // namespace keyhole::bench
