#include <sys/signalfd.h>

#include <csignal>
#include <iostream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/io/file_descriptor.hpp"
#include "keyhole/rpcrdma/nfs3/binding.hpp"
#include "keyhole/server/server.hpp"

namespace keyhole {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

// Nothing, if all that was asked for was help.
std::optional<ServerConfig> parse_arguments(int argc, char** argv) {
  CLI::App app("Exports a directory by NFSv3, over RDMA and TCP.", "keyhole-server");
  app.set_version_flag("--version", "keyhole-server " KEYHOLE_VERSION);
  ServerConfig config;
  std::string directory;
  std::string listen = "127.0.0.1";
  std::vector<std::string> allowed;
  std::string fabric = "auto";
  std::string pinning;
  unsigned poll = 50;
  bool no_root_squash = false;

  app.add_option("DIR", directory, "The directory, exported under its absolute path")->required();
  app.add_flag("--rw", config.exported.writable, "Let clients write");
  app.add_flag("--no-root-squash", no_root_squash, "Let a client's root be root");
  app.add_option("--listen", listen, "The address; any but loopback needs --allow")
      ->type_name("ADDR")
      ->capture_default_str();
  app.add_option("--allow", allowed, "Clients that may connect; may be repeated")
      ->type_name("CIDR")
      ->allow_extra_args(false);
  app.add_option("--fabric", fabric, "What listens on the RDMA port")
      ->check(CLI::IsMember({"auto", "verbs", "iwarp"}))
      ->capture_default_str();
  app.add_option("--rdma-port", config.rdma_port, "0 picks a free one")->capture_default_str();
  app.add_option("--tcp-port", config.tcp_port, "0 picks a free one")->capture_default_str();
  app.add_option("--pinning", pinning, "By default pinned on verbs, and on demand on iwarp")
      ->check(CLI::IsMember({"pinned", "on-demand"}));
  app.add_option("--poll", poll, "Microseconds to poll a connection before sleeping")
      ->check(CLI::Range(0U, 1'000'000U))
      ->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return std::nullopt;
  } catch (const CLI::ParseError& failure) {
    throw_error(Errc::invalid_option,
                std::string(failure.what()) + "; see 'keyhole-server --help'");
  }

  config.exported.directory = directory;
  config.exported.squash_root = !no_root_squash;
  for (const std::string& network : allowed)
    config.exported.clients.push_back(Network::parse(network));
  config.listen = io::Address::parse(listen == "localhost" ? "127.0.0.1" : listen);
  if (!config.listen) {
    throw_error(Errc::invalid_option, "--listen " + listen +
                                          " is not an IP address; give one of this machine's, "
                                          "without a port, or 0.0.0.0 or :: for all");
  }
  if (fabric != "auto")
    config.fabric = fabric == "verbs" ? fabric::Kind::verbs : fabric::Kind::iwarp;
  if (!pinning.empty())
    config.rdma.pinning = pinning == "pinned" ? Pinning::pinned : Pinning::on_demand;
  config.poll = std::chrono::microseconds(poll);
  return config;
}

bool is_plain(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("/._-").find(letter) != std::string_view::npos;
}

std::string percent_encoded(std::string_view path) {
  std::string text;
  for (const char letter : path) {
    text += is_plain(letter) ? std::string(1, letter)
                             : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return text;
}

std::string shell_quoted(const std::string& word) {
  if (std::ranges::all_of(word, [](char letter) { return is_plain(letter) || letter == ':'; })) {
    return word;
  }
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + "'";
}

std::string name_for_clients(const io::Address& address) {
  if (!address.is_wildcard()) return address.host();
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

void announce(const Server& server, bool writable) {
  std::vector<std::string_view> fabrics;
  for (const fabric::Kind kind : server.fabrics()) fabrics.emplace_back(to_string(kind));
  const io::Address rdma = server.rdma_address();
  const std::string host = name_for_clients(rdma);
  const std::string path = server.export_path();
  const std::uint16_t tcp_port = server.tcp_address().port();
  // No RDMA device carries loopback, so there the kernel's client can only use TCP.
  const bool kernel_can_use_rdma = !rdma.is_loopback();
  const char* family = rdma.family() == AF_INET6 && !rdma.is_wildcard() ? "6" : "";

  std::cout << fmt::format("ready: {} ({}), {} on {}, tcp on {}\n", path,
                           writable ? "read-write" : "read-only", fmt::join(fabrics, " and "),
                           rdma.to_string(), server.tcp_address().to_string())
            << fmt::format("nfs://{}{}{}\n", host,
                           rdma.port() == nfs3::rdma_port ? "" : fmt::format(":{}", rdma.port()),
                           percent_encoded(path))
            << fmt::format(
                   "mount -t nfs -o vers=3,proto={}{},port={},mountproto=tcp{},mountport={},nolock "
                   "{} /mnt\n",
                   kernel_can_use_rdma ? "rdma" : "tcp", family,
                   kernel_can_use_rdma ? rdma.port() : tcp_port, family, tcp_port,
                   shell_quoted(host + ":" + path))
            << std::flush;
}

// Before any thread is started, so that all of them inherit the mask.
io::FileDescriptor catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A closed log or a file size limit is an error for one call, not the end of the server.
  for (const int harmless : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(harmless, SIG_IGN));
  io::FileDescriptor descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor) throw_errno("cannot catch signals");
  return descriptor;
}

void serve(ServerConfig config) {
  const io::FileDescriptor signals = catch_stop_signals();
  config.log = [log = spdlog::stderr_logger_st("keyhole-server")](const std::string& message) {
    log->warn("{}", message);
  };
  io::OwnedLoop loop;
  const Server server(loop.context(), config);
  const auto stop = loop.loop().watch(signals.get(), [&] { loop.stop(); });
  stop->await_readable();
  announce(server, config.exported.writable);
  loop.run();
}

}  // namespace
}  // namespace keyhole

int main(int argc, char** argv) {
  using namespace keyhole;
  try {
    if (auto config = parse_arguments(argc, argv)) serve(std::move(*config));
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << "keyhole-server: " << failure.what() << '\n';
    const auto* error = dynamic_cast<const std::system_error*>(&failure);
    return error != nullptr && error->code() == Errc::invalid_option ? exit_usage : exit_failed;
  }
}
