#include "keyhole/server/program/reports.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "keyhole/rpcrdma/nfs3/wire/binding.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"

namespace keyhole::server {
namespace {

std::string shell_quoted(const std::string& word) {
  if (io::percent_encoded(word) == word && word.find('[') == std::string::npos) return word;
  // Only the shell's $'...' quoting has escapes.
  const bool plain = io::printable(word) == word;
  std::string text;
  for (const char letter : word) {
    if (letter == '\'') text += plain ? "'\\'" : "\\";
    if (letter == '\\' && !plain) text += '\\';
    text += letter;
  }
  return (plain ? "'" : "$'") + io::printable(text) + "'";
}

std::string name_for_clients(const io::Address& address) {
  if (!address.is_wildcard()) return address.host();
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string how_to_reach(const Server& server, const std::string& path) {
  const io::Address rdma = server.rdma_address();
  const std::string host = name_for_clients(rdma);
  const std::uint16_t tcp_port = server.tcp_address().port();
  // No RDMA device carries loopback, so there the kernel's client can only use TCP.
  const bool kernel_can_use_rdma = !rdma.is_loopback();
  const char* family = rdma.family() == AF_INET6 && !rdma.is_wildcard() ? "6" : "";
  return fmt::format("nfs://{}{}{}\n", host,
                     rdma.port() == nfs3::rdma_port ? "" : fmt::format(":{}", rdma.port()),
                     io::percent_encoded(path)) +
         fmt::format(
             "mount -t nfs -o vers=3,proto={}{},port={},mountproto=tcp{},mountport={},nolock {} "
             "/mnt\n",
             kernel_can_use_rdma ? "rdma" : "tcp", family,
             kernel_can_use_rdma ? rdma.port() : tcp_port, family, tcp_port,
             shell_quoted(host + ":" + path));
}

}  // namespace

std::string announcement(const Server& server, const ServerConfig& config) {
  std::vector<std::string> exports;
  std::string ways;
  for (const std::filesystem::path& path : server.export_paths()) {
    const bool writable =
        std::ranges::any_of(config.exports[exports.size()].rules,
                            [](const ExportRule& rule) { return rule.options.writable; });
    exports.push_back(fmt::format("{} ({})", io::printable(path.native()),
                                  writable ? "read-write" : "read-only"));
    ways += how_to_reach(server, path);
  }
  std::vector<std::string_view> fabrics;
  for (const fabric::Kind kind : server.fabrics()) fabrics.emplace_back(to_string(kind));
  return fmt::format("ready: {}, {} on {}, tcp on {}\n{}", fmt::join(exports, ", "),
                     fmt::join(fabrics, " and "), server.rdma_address().to_string(),
                     server.tcp_address().to_string(), ways);
}

std::string as_json(const ServerStatistics& statistics) {
  using Json = nlohmann::ordered_json;
  Json json;
  const auto add = [](Json& total, std::uint64_t value) {
    total = value + (total.is_null() ? 0 : total.get<std::uint64_t>());
  };
  for (const ServerStatistics::Loop& loop : statistics.loops) {
    add(json["connections"], loop.connections);
    json["connections_by_loop"].push_back(loop.connections);
    for (std::size_t number = 0; number < loop.calls.size(); ++number) {
      add(json["calls"][nfs3::procedure_names[number]], loop.calls[number]);
    }
    add(json["calls_on_loop"], loop.calls_on_loop);
    add(json["calls_refused"], loop.calls_refused);
    add(json["repeated_calls"], loop.repeated_calls);
    add(json["bytes_read"], loop.bytes_read);
    add(json["bytes_written"], loop.bytes_written);
    add(json["open_files"], loop.open_files);
    for (const auto& [name, value] : named_values(loop.rdma))
      add(json["rdma"][std::string(name)], value);
  }
  json["indexed_files"] = statistics.indexed_files;
  json["rescans"] = statistics.rescans;
  json["failed_syncs"] = statistics.failed_syncs;
  return json.dump() + "\n";
}

}  // namespace keyhole::server
