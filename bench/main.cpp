#include <iostream>
#include <map>

#include <CLI/CLI.hpp>

#include "keyhole/bench/commands.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/standard_descriptors.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"
#include "keyhole/rpcrdma/text/option_value.hpp"
#include "keyhole/version.h"

namespace keyhole::bench {
namespace {

// An option that takes a list of words, and stores what they mean.
template <class T>
void add_choices(CLI::App& command, const char* name, std::vector<T>& values,
                 const std::map<std::string, T>& meanings, const char* description) {
  std::vector<std::string> words;
  words.reserve(meanings.size());
  for (const auto& [word, meaning] : meanings) words.push_back(word);
  const auto store = [&values, meanings](const std::vector<std::string>& given) {
    for (const std::string& word : given) values.push_back(meanings.at(word));
  };
  command.add_option_function<std::vector<std::string>>(name, store, description)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(words));
}

void add_common_flags(CLI::App& command, CommonFlags& flags) {
  const auto set_fabric = [&flags](const std::string& name) {
    flags.fabric = transport::OptionValue("--fabric", name).fabric();
  };
  command
      .add_option_function<std::string>("--fabric", set_fabric,
                                        "By default verbs if there is a device")
      ->check(CLI::IsMember({"auto", "verbs", "iwarp", "loop"}));
  command.add_option("--address", flags.address, "This machine's address on the device")
      ->type_name("IP");
  command.add_option("--strategy", flags.strategies, "Only these")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--json", flags.json, "Report in JSON");
}

void add_modes_flags(CLI::App& command, ModesFlags& flags) {
  Selection& only = flags.selection;
  const std::map<std::string, bool> on_off{{"on", true}, {"off", false}};
  command.footer(
      "It repeats until it can say which options to use at each safety level.\n"
      "With no list given, it varies one thing at a time. Lists are separated by commas, and\n"
      "every combination of them is run. --strategy also takes auto, auto-strict, auto-lazy,\n"
      "auto-none, inline and tcp.");
  command.add_option("URL", flags.url,
                     "A writable folder on a server; by default it starts its own");
  command.add_option("-o,--options", flags.options, "Client options: name=value,...");
  command.add_option("--tcp-port", flags.tcp_port, "The port of that server for the tcp rows");
  command.add_option("--size", only.sizes, "I/O sizes, such as 512,4K,1M")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::AsSizeValue(false))
      ->check(CLI::Range(Mix::smallest_size, Mix::largest_size));
  const auto add_mixes = [&only](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) only.mixes.push_back(Mix::parse(text));
  };
  command.add_option("--depth", only.depths, "I/Os in flight")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1U, 256U));
  add_choices(command, "--direction", only.writes, {{"read", false}, {"write", true}}, "");
  command
      .add_option_function<std::vector<std::string>>(
          "--mix", add_mixes, "A mixed workload, such as 4K:read:70,1M:write:30")
      ->type_name("SIZE:DIRECTION:WEIGHT,...")
      ->allow_extra_args(false)
      ->excludes("--size", "--direction");
  add_choices(
      command, "--buffers", only.buffers,
      {{"one", Buffers::one}, {"many", Buffers::many}, {"unregistered", Buffers::unregistered}},
      "");
  add_choices(command, "--pinning", only.pinnings,
              {{"pinned", Pinning::pinned}, {"on-demand", Pinning::on_demand}}, "");
  add_choices(command, "--huge-pages", only.huge_pages, on_off, "");
  add_choices(command, "--remote-invalidate", only.remote_invalidation, on_off, "");
  command.add_flag("--full", only.full, "Take every value of each list that is not given");
  command
      .add_option("--repeat", flags.repetitions,
                  "Run exactly this many rounds, clear verdict or not")
      ->check(CLI::Range(1U, 1000U));
  command
      .add_option(
          "--time-limit", flags.seconds,
          "Stop undecided after this long; by default 60 or more, to suit the workloads and --time")
      ->type_name("SECONDS")
      ->check(CLI::Range(1U, 86'400U))
      ->excludes("--repeat");
  command
      .add_option("--threshold", flags.threshold_percent,
                  "The least difference in speed that matters")
      ->type_name("PERCENT")
      ->check(CLI::Range(1U, 100U))
      ->capture_default_str();
  command.add_option("--time", flags.milliseconds, "Milliseconds in each repetition")
      ->check(CLI::Range(1U, 60'000U))
      ->capture_default_str();
  command.add_flag("--csv", flags.csv, "Report in CSV")->excludes("--json");
  command.add_flag("--details", flags.details, "Print every column for every workload")
      ->excludes("--json", "--csv");
  command.add_option("--html", flags.html, "Also write a page with pictures")->type_name("FILE");
  command.add_option("--svg", flags.svg, "Also write the picture of cost against exposure")
      ->type_name("FILE");
}

int run(int argc, char** argv) {
  io::reserve_standard_descriptors();
  CLI::App app("Shows what each registration strategy costs and what it exposes.", "keyhole-bench");
  app.set_version_flag("--version", "keyhole-bench " KEYHOLE_VERSION);
  app.require_subcommand(0, 1);
  CommonFlags common;
  ModesFlags modes;
  CLI::App& modes_app =
      *app.add_subcommand("modes", "Measure every strategy, and say which to use");
  CLI::App& audit_app = *app.add_subcommand("audit", "Try to overstep each strategy's keys");
  add_common_flags(modes_app, common);
  add_common_flags(audit_app, common);
  add_modes_flags(modes_app, modes);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& failure) {
    throw_error(Errc::invalid_option, std::string(failure.what()) + "; see 'keyhole-bench --help'");
  }
  if (modes_app.parsed()) return modes_command(common, modes);
  if (audit_app.parsed()) return audit_command(common);
  throw_error(Errc::invalid_option, "name a command: modes or audit; see 'keyhole-bench --help'");
}

}  // namespace
}  // namespace keyhole::bench

int main(int argc, char** argv) {
  using keyhole::Errc;
  try {
    return keyhole::bench::run(argc, argv);
  } catch (const std::exception& failure) {
    std::cerr << "keyhole-bench: " << keyhole::io::printable(failure.what()) << '\n';
    const auto* error = dynamic_cast<const std::system_error*>(&failure);
    const bool usage = error != nullptr && (error->code() == Errc::invalid_option ||
                                            error->code() == Errc::invalid_url);
    return usage ? 2 : 1;
  }
}
