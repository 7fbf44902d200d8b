#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>

#include <fmt/format.h>

#include "keyhole/bench/commands.hpp"
#include "keyhole/bench/modes/measure.hpp"
#include "keyhole/bench/modes/reports.hpp"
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
  explicit ProgressBar(std::size_t steps) : steps_(steps) {}
  ~ProgressBar() {
    if (shown_) std::cerr << "\r\033[K";
  }

  void advance() {
    constexpr std::size_t width = 40;
    if (shown_)
      std::cerr << fmt::format("\r[{:<{}}] {}%", std::string(done_ * width / steps_, '#'), width,
                               done_ * 100 / steps_);
    ++done_;
  }

 private:
  bool shown_ = ::isatty(STDERR_FILENO) != 0;
  std::size_t steps_;
  std::size_t done_ = 0;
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

// Connects as the contender would. Returns nothing, and says why, if that is not possible here.
std::optional<rpc::ConnectionInfo> try_connecting(const Target& target,
                                                  const std::string& contender, Pinning pinning,
                                                  bool required) {
  try {
    client::Session session(target.loop().loop(), url_for(target, {.pinning = pinning}, contender));
    io::run_task(target.loop(), session.ping());
    return session.statistics().connection;
  } catch (const std::system_error& failure) {
    if (required) throw;
    std::cerr << "keyhole-bench: left out: " << failure.what() << '\n';
    return std::nullopt;
  }
}

std::vector<Pinning> usable_pinnings(const Target& target, std::vector<Pinning> asked) {
  if (asked.empty() && target.url().options.rdma.pinning)
    asked = {*target.url().options.rdma.pinning};
  std::vector<Pinning> pinnings =
      asked.empty() ? std::vector{Pinning::pinned, Pinning::on_demand} : asked;
  std::erase_if(pinnings, [&](Pinning pinning) {
    return !try_connecting(target, "auto", pinning, !asked.empty());
  });
  if (pinnings.empty()) throw_error(Errc::unsupported, "neither way of pinning works here");
  return pinnings;
}

std::vector<std::string> usable_contenders(const Target& target, Pinning pinning,
                                           std::vector<std::string> names) {
  const bool required = !names.empty();
  if (!required) {
    for (const StrategyType* type : strategy_types()) names.push_back(type->name);
    names.insert(names.end(), {"auto", "inline", "tcp"});
  }
  std::erase_if(names, [&](const std::string& name) {
    return !try_connecting(target, name, pinning, required);
  });
  return names;
}

Report measure(const Target& target, const CommonFlags& common, const ModesFlags& flags,
               bool server_cpu) {
  const std::vector<Pinning> pinnings = usable_pinnings(target, flags.selection.pinnings);
  const std::vector<std::string> all =
      usable_contenders(target, pinnings.front(), common.strategies);
  const rpc::ConnectionInfo::Rdma link =
      *try_connecting(target, "inline", pinnings.front(), true)->rdma;
  const auto contenders_for = [&](const Workload& workload) {
    std::vector<std::string> names = all;
    if (workload.size + KiB > std::min(link.call_inline, link.reply_inline))
      std::erase(names, "inline");
    return names;
  };

  // On `verbs`, a server in this process pins as much again.
  const bool verbs = link.fabric == fabric::Kind::verbs;
  const std::size_t memory = std::min(16 * MiB, pin_budget::limit() / (verbs ? 4 : 2));
  const std::vector<Workload> workloads = workloads_for(flags.selection, pinnings, memory);
  if (workloads.empty()) throw_if(pin_budget::exhausted_error());

  std::size_t steps = 0;
  for (const Workload& workload : workloads)
    steps += contenders_for(workload).size() * (flags.repetitions + 1);
  ProgressBar progress(steps);
  const Method method{flags.repetitions, std::chrono::milliseconds(flags.milliseconds), memory,
                      server_cpu, [&] {
                        if (interrupted != 0) throw_if(explain(errno_error(EINTR), "interrupted"));
                        progress.advance();
                      }};
  const bool adapter = verbs && !link.device.starts_with("rxe") && !link.device.starts_with("siw");
  Report report{
      .device = link.device,
      .method = fmt::format(
          "Random I/O on a cached file; {} interleaved repetitions of {} ms, each after a warm-up.",
          flags.repetitions, flags.milliseconds),
      .caveat = adapter
                    ? ""
                    : link.device +
                          " is a software fabric: its figures do not predict an RDMA adapter's."};
  for (const Workload& workload : workloads) {
    report.comparisons.push_back(compare(target, workload, contenders_for(workload), method));
  }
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

  std::cout << (common.json ? as_json : flags.csv ? as_csv : as_table)(report) << std::flush;
  if (!std::cout) throw_errno("cannot write to standard output");
  html.write(as_html(report));
  svg.write(as_svg(report));
  return 0;
}

}  // namespace keyhole::bench
