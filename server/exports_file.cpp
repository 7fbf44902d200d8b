#include "keyhole/server/exports_file.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/server/exports/options.hpp"
#include "keyhole/server/exports/words.hpp"

namespace keyhole {
namespace {

namespace fs = std::filesystem;
using server::exports::reject;
using server::exports::Settings;
using server::exports::Word;
constexpr auto npos = std::string_view::npos;

std::string contents_of(const fs::path& file) {
  constexpr std::size_t most = 16 * MiB;
  const io::FileDescriptor in(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t size = 1; size > 0 && text.size() <= most;) {
    size = in ? ::read(in.get(), block.data(), block.size()) : -1;
    if (size < 0) throw_errno("cannot read " + file.string());
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  if (text.size() > most) reject(file.string() + " is too large to be an exports file");
  return text;
}

std::vector<Network> addresses_of(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int failure = ::getaddrinfo(host.c_str(), nullptr, &wanted, &first); failure != 0) {
    reject(fmt::format("cannot resolve '{}': {}; check the name, or use an address", host,
                       ::gai_strerror(failure)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<Network> networks;
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    networks.push_back(Network::parse(io::Address(*one->ai_addr).host()));
  }
  return networks;
}

std::vector<Network> networks_of(const std::string& client) {
  if (client.starts_with('@'))
    reject("netgroups such as " + client + " are not supported; list addresses or networks");
  if (client.starts_with("gss/"))
    reject(client + " needs Kerberos, and this server has only sec=sys");
  if (client.starts_with('/'))
    reject("'" + client + "' is a second path; give each a line of its own");
  const bool numeric =
      client.find_first_not_of("0123456789.") == npos || client.find_first_of(":/") != npos;
  if (client == "*" || numeric) return {Network::parse(client)};
  if (client.find_first_of("*?[") != npos) {
    reject("wildcards such as " + client + " are not supported; use a network, like 192.0.2.0/24");
  }
  return addresses_of(client);
}

fs::path directory_of(const std::string& text) {
  if (!text.starts_with('/')) {
    reject("'" + text +
           "' is not an absolute path; if it continues the line before, end that with a backslash");
  }
  std::error_code error;
  if (!fs::is_directory(text, error)) {
    reject(fmt::format("cannot export {}: {}", text,
                       (error ? error : errno_error(ENOTDIR)).message()));
  }
  return text;
}

void require_mounted(const fs::path& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), 0, 0, &status) != 0 ||
      (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0) {
    reject("nothing is mounted on " + path.string() + ", which the option mountpoint requires");
  }
}

class Parser {
 public:
  explicit Parser(const fs::path& file) : file_(file) {}

  std::vector<ExportConfig> parse() {
    const std::string text = contents_of(file_);
    try {
      server::exports::WordReader reader(text, line_);
      while (const auto words = reader.next_entry()) add_entry(*words);
    } catch (const std::system_error& failure) {
      reject(fmt::format("{}:{}: {}", file_.string(), line_, failure.code().message()));
    }
    if (exports_.empty())
      reject(file_.string() + " exports nothing; add a line like: /srv/share 192.0.2.0/24(rw)");
    return std::move(exports_);
  }

 private:
  void add_entry(const std::vector<Word>& words) {
    line_ = words.front().line;
    ExportConfig& config = export_of(directory_of(words.front().text));
    Settings defaults;
    bool has_client = false;
    for (const Word& word : std::span(words).subspan(1)) {
      line_ = word.line;
      if (word.text.starts_with('-')) {
        apply_options(defaults, std::string_view(word.text).substr(1));
        continue;
      }
      // Linux takes "host (rw)" to give the options to every client, which is seldom intended.
      if (word.text.starts_with('(') && has_client) {
        reject("a space comes before " + word.text + "; remove it, or write *" + word.text +
               " to mean every client");
      }
      add_client(config, word.text, defaults);
      has_client = true;
    }
    if (!has_client) reject("no client is named; write * to mean every client");
  }

  void add_client(ExportConfig& config, const std::string& word, Settings settings) {
    const std::size_t open = std::min(word.find('('), word.size());
    if (open < word.size()) {
      if (word.find(')') != word.size() - 1)
        reject("text follows the options in " + word + "; put a space there");
      apply_options(settings, std::string_view(word).substr(open + 1, word.size() - open - 2));
    }
    if (settings.mount_point)
      require_mounted(settings.mount_point->empty() ? config.directory : *settings.mount_point);
    if (!settings.fsid.empty()) set_fsid(config, settings.fsid);
    for (Network& network : networks_of(open == 0 ? "*" : word.substr(0, open))) {
      for (const ExportRule& rule : config.rules) {
        if (rule.clients.to_string() == network.to_string() && rule.options != settings.options) {
          reject(network.to_string() + " already has other options for this path");
        }
      }
      config.rules.push_back({std::move(network), settings.options});
    }
  }

  void set_fsid(ExportConfig& config, const std::string& fsid) const {
    if (!config.fsid.empty() && config.fsid != fsid)
      reject("this path already has fsid=" + config.fsid);
    for (const ExportConfig& other : exports_) {
      if (&other != &config && other.fsid == fsid)
        reject(other.directory.string() + " already has fsid=" + fsid);
    }
    config.fsid = fsid;
  }

  ExportConfig& export_of(const fs::path& directory) {
    for (ExportConfig& known : exports_) {
      if (fs::canonical(known.directory) == fs::canonical(directory)) return known;
    }
    return exports_.emplace_back(ExportConfig{.directory = directory});
  }

  const fs::path& file_;
  std::size_t line_ = 1;
  std::vector<ExportConfig> exports_;
};

}  // namespace

std::vector<ExportConfig> read_exports(const fs::path& file) { return Parser(file).parse(); }

}  // namespace keyhole
