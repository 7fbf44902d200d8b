#include "keyhole/server/exports/options.hpp"

#include <algorithm>
#include <charconv>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "keyhole/server/exports/words.hpp"

namespace keyhole::server::exports {
namespace {

// These options ask for what the server does anyway, permit shortcuts that it does not take, or
// concern services that it does not have.
constexpr auto without_effect = std::to_array<std::string_view>(
    {"sync", "async", "wdelay", "no_wdelay", "subtree_check", "no_subtree_check", "hide",
     "nocrossmnt", "secure_locks", "insecure_locks", "auth_nlm", "no_auth_nlm", "acl", "no_acl",
     "no_pnfs"});

constexpr auto unsupported = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"crossmnt", "the server never crosses a mount point; export each file system by itself"},
    {"nohide", "the server never crosses a mount point; export each file system by itself"},
    {"nordirplus", "use the client's mount option of that name"},
    {"refer", "it needs NFS version 4"},
    {"replicas", "it needs NFS version 4"},
    {"pnfs", "it needs NFS version 4"},
    {"security_label", "it needs NFS version 4"},
    {"sec", "the server has only sec=sys"},
    {"xprtsec", "the server has no TLS"},
    {"reexport", "the server never crosses a mount point"},
});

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

bool apply_flag(Settings& settings, std::string_view name) {
  if (name == "rw" || name == "ro") {
    settings.options.writable = name == "rw";
  } else if (name == "secure" || name == "insecure") {
    settings.options.secure = name == "secure";
  } else if (name == "direct_io" || name == "no_direct_io") {
    settings.options.direct_io = name == "direct_io";
  } else if (name == "root_squash" || name == "no_root_squash") {
    settings.squash_root = name == "root_squash";
  } else if (name == "all_squash" || name == "no_all_squash") {
    settings.squash_all = name == "all_squash";
  } else {
    return std::ranges::count(without_effect, name) != 0;
  }
  settings.options.squash = settings.squash_all    ? Squash::all
                            : settings.squash_root ? Squash::root
                                                   : Squash::none;
  return true;
}

void apply_option(Settings& settings, std::string_view option) {
  const std::size_t equals = std::min(option.find('='), option.size());
  const std::string name = boost::to_lower_copy(std::string(option.substr(0, equals)));
  const std::string_view value = option.substr(std::min(equals + 1, option.size()));
  const std::string word = boost::to_lower_copy(std::string(value));
  if (equals == option.size() && apply_flag(settings, name)) return;
  if ((name == "sec" && word == "sys") || (name == "xprtsec" && word == "none")) return;

  if (name == "anonuid") {
    settings.options.anonymous_uid = id_of(option, value);
  } else if (name == "anongid") {
    settings.options.anonymous_gid = id_of(option, value);
  } else if (name == "fsid") {
    if (word.empty()) reject("fsid needs a value: a number, a UUID or root");
    settings.fsid = word == "root" ? "0" : word;
  } else if (name == "mountpoint" || name == "mp") {
    settings.mount_point = value;
  } else {
    for (const auto& [refused, why] : unsupported) {
      if (name == refused) reject(fmt::format("cannot honour {}: {}", option, why));
    }
    reject(fmt::format("unknown option '{}'; see exports(5)", option));
  }
}

}  // namespace

void apply_options(Settings& settings, std::string_view list) {
  while (!list.empty()) {
    const std::string_view option = list.substr(0, list.find(','));
    if (!option.empty()) apply_option(settings, option);
    list.remove_prefix(std::min(option.size() + 1, list.size()));
  }
}

}  // namespace keyhole::server::exports
