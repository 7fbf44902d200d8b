#include "keyhole/server/exports/options.hpp"

#include <algorithm>
#include <charconv>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "keyhole/rpcrdma/text/text.hpp"
#include "keyhole/server/exports/words.hpp"

namespace keyhole::server::exports {
namespace {

// These options ask for what the server does anyway, permit shortcuts that it does not take, or
// concern services that it does not have.
constexpr auto without_effect = std::to_array<std::string_view>(
    {"sync", "async", "wdelay", "no_wdelay", "subtree_check", "no_subtree_check", "secure_locks",
     "insecure_locks", "auth_nlm", "no_auth_nlm", "acl", "no_acl", "no_pnfs", "map_identity"});

// A client that is served without these gets no right that the entry withholds.
constexpr auto left_out = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"refer", "the server refers no client elsewhere, and serves the folder itself"},
    {"replicas", "the server tells no client of replicas"},
    {"pnfs", "the server has no pNFS"},
    {"security_label", "the server sends no security labels"},
    {"reexport", "the server needs nothing special to export an NFS mount"},
});

constexpr auto id_maps = std::to_array<std::string_view>(
    {"squash_uids", "squash_gids", "map_daemon", "map_static", "map_nis"});

constexpr auto known_flavors =
    std::to_array<std::string_view>({"sys", "unix", "none", "null", "krb5", "krb5i", "krb5p"});

// People still write -2 for the user nobody, from the days of 16-bit IDs.
std::uint32_t id_of(std::string_view option, std::string_view value) {
  if (value == "-2") return ExportOptions().anonymous_uid;
  std::uint32_t id = 0;
  const char* const end = value.data() + value.size();
  const auto parsed = std::from_chars(value.begin(), end, id);
  if (parsed.ec != std::errc() || parsed.ptr != end || id == UINT32_MAX) {
    reject(fmt::format("{} needs a number from 0 to {}", option, UINT32_MAX - 1));
  }
  return id;
}

bool has_flavor(const std::vector<std::string>& flavors, std::string_view name,
                std::string_view alias) {
  return std::ranges::count(flavors, name) + std::ranges::count(flavors, alias) != 0;
}

// A pair of options that turn one thing on and off.
struct Switch {
  std::string_view on;
  std::string_view off;
  bool& value;
  bool varies_by_flavor = false;
};

bool apply_flag(Settings& settings, std::string_view name) {
  ExportOptions& options = settings.options;
  for (const Switch& pair : {Switch{"rw", "ro", options.writable, true},
                             {"root_squash", "no_root_squash", settings.squash_root, true},
                             {"all_squash", "no_all_squash", settings.squash_all, true},
                             {"secure", "insecure", options.secure},
                             {"crossmnt", "nocrossmnt", options.cross_mounts},
                             {"nohide", "hide", options.reachable_from_above},
                             {"rdirplus", "nordirplus", options.readdirplus},
                             {"direct_io", "no_direct_io", options.direct_io}}) {
    if (name != pair.on && name != pair.off) continue;
    if (!pair.varies_by_flavor || !settings.follows_other_flavors) pair.value = name == pair.on;
    return true;
  }
  return std::ranges::count(without_effect, name) != 0;
}

void add_flavors(Settings& settings, std::string_view list) {
  std::vector<std::string> added;
  for (const std::string_view flavor : io::split(list, ':')) {
    if (std::ranges::count(known_flavors, flavor) == 0)
      reject(fmt::format("unknown flavor '{}' after sec=; see exports(5)", flavor));
    added.emplace_back(flavor);
  }
  if (added.empty()) reject("sec needs a value, such as sys");
  // The options of sec=none stand in for those of sec=sys only where that is missing.
  settings.follows_other_flavors =
      !has_flavor(added, "sys", "unix") &&
      (!has_flavor(added, "none", "null") || has_flavor(settings.flavors, "sys", "unix"));
  if (settings.flavors.empty())
    settings.before_flavors = {settings.options.writable, settings.squash_root,
                               settings.squash_all};
  if (has_flavor(added, "sys", "unix") && !has_flavor(settings.flavors, "sys", "unix"))
    std::tie(settings.options.writable, settings.squash_root, settings.squash_all) =
        settings.before_flavors;
  settings.flavors.insert(settings.flavors.end(), added.begin(), added.end());
}

void apply_option(Settings& settings, std::string_view option) {
  const std::size_t equals = std::min(option.find('='), option.size());
  const std::string name = boost::to_lower_copy(std::string(option.substr(0, equals)));
  const std::string_view value = option.substr(std::min(equals + 1, option.size()));
  const std::string word = boost::to_lower_copy(std::string(value));
  if (equals == option.size() && apply_flag(settings, name)) return;

  if (name == "sec") {
    add_flavors(settings, word);
  } else if (name == "xprtsec") {
    if (std::ranges::count(io::split(word, ':'), "none") == 0)
      settings.unsupported = fmt::format("cannot honour {}: the server has no TLS", option);
  } else if (std::ranges::count(id_maps, name) != 0) {
    settings.unsupported = fmt::format("cannot honour {}: use all_squash or root_squash", option);
  } else if (name == "anonuid") {
    settings.options.anonymous_uid = id_of(option, value);
  } else if (name == "anongid") {
    settings.options.anonymous_gid = id_of(option, value);
  } else if (name == "fsid") {
    if (word.empty()) reject("fsid needs a value: a number, a UUID or root");
    settings.fsid = word == "root" ? "0" : word;
  } else if (name == "mountpoint" || name == "mp") {
    settings.mount_point = value;
  } else {
    const auto* const known =
        std::ranges::find(left_out, name, &decltype(left_out)::value_type::first);
    if (known == left_out.end()) reject(fmt::format("unknown option '{}'; see exports(5)", option));
    settings.ignored.push_back(fmt::format("{} has no effect: {}", option, known->second));
  }
}

}  // namespace

std::string Settings::refusal() const {
  if (flavors.empty() || has_flavor(flavors, "sys", "unix") || has_flavor(flavors, "none", "null"))
    return unsupported;
  return fmt::format("cannot honour sec={}: the server has only sec=sys", fmt::join(flavors, ":"));
}

// Under sec=none alone, nobody is believed to be anyone.
ExportOptions Settings::for_auth_sys() const {
  ExportOptions result = options;
  const bool anonymous = squash_all || (!flavors.empty() && !has_flavor(flavors, "sys", "unix"));
  result.squash = anonymous ? Squash::all : squash_root ? Squash::root : Squash::none;
  return result;
}

void apply_options(Settings& settings, std::string_view list) {
  while (!list.empty()) {
    const std::string_view option = list.substr(0, list.find(','));
    if (!option.empty()) apply_option(settings, option);
    list.remove_prefix(std::min(option.size() + 1, list.size()));
  }
}

}  // namespace keyhole::server::exports
