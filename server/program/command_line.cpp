#include "keyhole/server/program/command_line.hpp"

#include <algorithm>
#include <cstdlib>

#include <CLI/CLI.hpp>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/text/option_value.hpp"
#include "keyhole/server/exports_file.hpp"
#include "keyhole/server/state/state_folder.hpp"
#include "keyhole/version.h"

namespace keyhole::server {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::string directory;
  std::string exports_file;
  bool writable = false;
  bool no_root_squash = false;
  bool direct_io = false;
  std::vector<std::string> allowed;
  std::string listen = "127.0.0.1";
  std::string fabric = "auto";
  std::string state_folder;
  std::optional<std::string> pinning;
  std::string poll = std::to_string(defaults::poll.count());
};

void declare(CLI::App& app, Arguments& given, ServerConfig& config) {
  app.set_version_flag("--version", "keyhole-server " KEYHOLE_VERSION);
  app.footer(
      "SIGTERM stops it once the calls in flight are answered. SIGUSR1 prints its counters as "
      "JSON.");
  app.add_option("DIR", given.directory, "The directory, exported under its absolute path");
  app.add_flag("--rw", given.writable, "Let clients write");
  app.add_flag("--no-root-squash", given.no_root_squash, "Let a client's root be root");
  app.add_flag("--direct-io", given.direct_io, "Keep the files' data out of the page cache");
  app.add_option("--allow", given.allowed, "Clients that may connect; may be repeated")
      ->type_name("CIDR")
      ->allow_extra_args(false);
  app.add_option("--exports", given.exports_file, "What to export to whom, as in exports(5)")
      ->type_name("FILE")
      ->excludes("DIR", "--rw", "--no-root-squash", "--direct-io", "--allow");
  app.add_option("--listen", given.listen,
                 "The address; any but loopback needs --allow or --exports")
      ->type_name("ADDR")
      ->capture_default_str();
  app.add_option("--fabric", given.fabric, "What listens on the RDMA port")
      ->check(CLI::IsMember({"auto", "verbs", "iwarp"}))
      ->capture_default_str();
  app.add_option("--rdma-port", config.rdma_port, "0 picks a free one")->capture_default_str();
  app.add_option("--tcp-port", config.tcp_port, "0 picks a free one")->capture_default_str();
  app.add_option("--threads", config.threads, "Event loops; each connection stays on one")
      ->check(CLI::Range(1U, 256U))
      ->capture_default_str();
  app.add_option("--state-dir", given.state_folder,
                 "For the key of the file handles; by default $XDG_STATE_HOME/keyhole")
      ->type_name("DIR");
  app.add_option("--index-memory", config.index_memory,
                 "For remembering where files are; by default 256M")
      ->transform(CLI::AsSizeValue(false))
      ->check(CLI::Range(MiB, SIZE_MAX));
  app.add_option("--max-connections", config.max_connections, "Of which one address may have half")
      ->check(CLI::Range(std::size_t{2}, SIZE_MAX))
      ->capture_default_str();
  app.add_option("--max-memory", config.max_memory,
                 "For calls in flight, of which one address may have half; by default 2G")
      ->transform(CLI::AsSizeValue(false))
      ->check(CLI::Range(8 * MiB, SIZE_MAX));
  app.add_option("--pinning", given.pinning, "By default pinned on verbs, and on demand on iwarp")
      ->type_name("pinned|on-demand");
  app.add_flag("--relaxed-ordering", config.rdma.relaxed_ordering,
               "Let an adapter reorder its writes to memory, which is faster on some hosts");
  app.add_flag("--affinity", config.rdma.affinity,
               "Keep each event loop on the CPUs of its adapter's NUMA node");
  app.add_option("--poll", given.poll, "Microseconds to poll a connection before sleeping")
      ->type_name("UINT")
      ->capture_default_str();
}

io::Address listening_address(const std::string& text) {
  const auto address = io::Address::parse(text == "localhost" ? "127.0.0.1" : text);
  if (!address) {
    throw_error(Errc::invalid_option, "--listen " + text +
                                          " is not an IP address; give one of this machine's, "
                                          "without a port, or 0.0.0.0 or :: for all");
  }
  return *address;
}

std::vector<ExportConfig> exports_of(const Arguments& given, const io::Address& listen) {
  if (!given.exports_file.empty()) return read_exports(given.exports_file);
  if (given.directory.empty()) {
    throw_error(Errc::invalid_option, "give DIR or --exports FILE; see 'keyhole-server --help'");
  }
  if (!listen.is_loopback() && given.allowed.empty()) {
    throw_error(Errc::invalid_option, "listening on " + listen.host() +
                                          " would open the export to a network; "
                                          "say who may connect, with --allow CIDR");
  }
  std::vector<Network> clients;
  std::ranges::transform(given.allowed, std::back_inserter(clients), Network::parse);
  const ExportOptions options{.writable = given.writable,
                              .squash = given.no_root_squash ? Squash::none : Squash::root,
                              .direct_io = given.direct_io};
  return {ExportConfig::of(given.directory, options, std::move(clients))};
}

void warn_if_unreachable(const ServerConfig& config) {
  for (const ExportConfig& exported : config.exports) {
    for (const ExportRule& rule : exported.rules) {
      if (!config.listen.is_loopback() || rule.clients.contains(config.listen)) return;
    }
  }
  config.log("it listens only on " + config.listen.host() +
             ", which no export allows; use --listen ADDR");
}

fs::path absolute_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(*-mt-unsafe): there is one thread so far
  return value != nullptr && *value == '/' ? value : "";
}

// Without a usable home the server still runs. A handle key that is unreadable is always an error.
std::optional<fs::path> default_state_folder(const ServerConfig& config) {
  const fs::path state = absolute_variable("XDG_STATE_HOME");
  const fs::path home = absolute_variable("HOME");
  std::string obstacle = "neither XDG_STATE_HOME nor HOME is set";
  try {
    if (!state.empty() || !home.empty()) {
      fs::path folder = (state.empty() ? home / ".local/state" : state) / "keyhole";
      prepare_state_folder(folder);
      return folder;
    }
  } catch (const std::system_error& failure) {
    obstacle = failure.code().message();
  }
  config.log("file handles will go stale at a restart: " + obstacle + "; use --state-dir");
  return std::nullopt;
}

}  // namespace

std::optional<ServerConfig> parse_command_line(int argc, char** argv,
                                               std::function<void(const std::string&)> log) {
  CLI::App app("Exports directories by NFSv3, over RDMA and TCP.", "keyhole-server");
  Arguments given;
  ServerConfig config{.log = std::move(log), .may_run_context = true, .dedicated_thread = true};
  declare(app, given, config);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return std::nullopt;
  } catch (const CLI::ParseError& failure) {
    throw_error(Errc::invalid_option,
                std::string(failure.what()) + "; see 'keyhole-server --help'");
  }

  config.listen = listening_address(given.listen);
  config.exports = exports_of(given, config.listen);
  warn_if_unreachable(config);
  config.state_folder =
      given.state_folder.empty() ? default_state_folder(config) : given.state_folder;
  using transport::OptionValue;
  config.fabric = OptionValue("--fabric", given.fabric).fabric();
  if (given.pinning) config.rdma.pinning = OptionValue("--pinning", *given.pinning).pinning();
  config.poll = OptionValue("--poll", given.poll).polling_time();
  return config;
}

}  // namespace keyhole::server
