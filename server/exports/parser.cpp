#include "keyhole/server/exports/parser.hpp"

#include <algorithm>

#include "keyhole/server/exports/host.hpp"

namespace keyhole::server::exports {
namespace {

namespace fs = std::filesystem;
constexpr auto npos = std::string_view::npos;

Network clients_named(const std::string& client) {
  if (client.starts_with('/'))
    reject("'" + client + "' is a second path; give each a line of its own");
  const bool numeric =
      client.find_first_not_of("0123456789.") == npos || client.find_first_of(":/") != npos;
  return client == "*" || numeric ? Network::parse(client) : Network::of_name(client);
}

fs::path without_last_slash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace

void Parser::add_file(std::string name, std::string_view text) {
  file_ = std::move(name);
  line_ = 1;
  try {
    WordReader reader(text, line_);
    while (const auto words = reader.next_entry()) add_entry(*words);
  } catch (const std::system_error& failure) {
    reject(place() + failure.code().message());
  }
}

void Parser::add_entry(const std::vector<Word>& words) {
  line_ = words.front().line;
  ExportConfig& config = export_of(words.front().text);
  Settings defaults;
  bool has_client = false;
  for (const Word& word : std::span(words).subspan(1)) {
    line_ = word.line;
    if (word.text.starts_with('-')) {
      apply_options(defaults, std::string_view(word.text).substr(1));
    } else if (word.text.starts_with('(') && has_client) {
      // Linux takes "host (rw)" to give the options to every client, which is seldom intended.
      refuse("a space comes before " + word.text + "; remove it, or write *" + word.text +
             " to mean every client");
    } else {
      add_client(config, word.text, defaults);
      has_client = true;
    }
  }
  // To Linux this means everyone, but it is also what is left when the last client is taken out.
  if (!has_client) refuse("no client is named; write * to mean every client");
}

void Parser::add_client(ExportConfig& config, const std::string& word, Settings settings) {
  const std::size_t open = std::min(word.find('('), word.size());
  if (open < word.size()) {
    if (word.find(')') != word.size() - 1)
      reject("text follows the options in " + word + "; put a space there");
    apply_options(settings, std::string_view(word).substr(open + 1, word.size() - open - 2));
  }
  if (word.starts_with("gss/"))
    return refuse(word.substr(0, open) + " needs Kerberos, and this server has only sec=sys");
  if (open == 0)
    warn("no client is named, so " + config.directory.string() +
         " is exported to everyone; write * if that is meant");
  const Network clients = clients_named(open == 0 ? "*" : word.substr(0, open));
  for (const std::string& ignored : settings.ignored) warn(ignored);

  std::string refusal = settings.refusal();
  if (refusal.empty() && !settings.fsid.empty()) refusal = take_fsid(config, settings.fsid);
  if (!refusal.empty()) refuse(refusal);
  if (settings.mount_point && refusal.empty()) {
    config.mount_points.push_back(settings.mount_point->empty() ? config.directory
                                                                : *settings.mount_point);
    if (mode_ == Mode::strict) require_mounted(config.mount_points.back());
  }
  const ExportOptions options =
      refusal.empty() ? settings.for_auth_sys() : ExportOptions{.denied = true};
  if (mode_ == Mode::lenient || !clients.is_name() || clients.breadth() != Network::Breadth::host)
    return add_rule(config, clients, options);
  for (Network& address : addresses_of(clients.to_string()))
    add_rule(config, std::move(address), options);
}

void Parser::add_rule(ExportConfig& config, Network clients, const ExportOptions& options) {
  for (const ExportRule& rule : config.rules) {
    if (rule.clients.to_string() != clients.to_string()) continue;
    if (rule.options != options && !options.denied)
      refuse(clients.to_string() + " already has other options for this path");
    return;
  }
  config.rules.push_back({std::move(clients), options});
}

// Returns why not, or else nothing.
std::string Parser::take_fsid(ExportConfig& config, const std::string& fsid) const {
  if (!config.fsid.empty() && config.fsid != fsid)
    return "this path already has fsid=" + config.fsid;
  for (const ExportConfig& other : result_.exports) {
    if (&other != &config && other.fsid == fsid)
      return other.directory.string() + " already has fsid=" + fsid;
  }
  config.fsid = fsid;
  return {};
}

ExportConfig& Parser::export_of(const std::string& path) {
  if (!path.starts_with('/')) {
    reject("'" + path +
           "' is not an absolute path; if it continues the line before, end that with a backslash");
  }
  if (mode_ == Mode::strict) require_directory(path);
  const auto key_of = [this](const fs::path& directory) {
    return mode_ == Mode::strict ? fs::canonical(directory)
                                 : without_last_slash(directory.lexically_normal());
  };
  const fs::path key = key_of(path);
  for (ExportConfig& known : result_.exports) {
    if (key_of(known.directory) == key) return known;
  }
  return result_.exports.emplace_back(
      ExportConfig{.directory = path, .may_wait = mode_ == Mode::lenient});
}

void Parser::refuse(const std::string& why) {
  if (mode_ == Mode::strict) reject(why);
  result_.refusals.push_back(place() + why);
}

}  // namespace keyhole::server::exports
