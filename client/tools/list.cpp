#include <ctime>
#include <filesystem>

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>

#include "keyhole/client/core/types.hpp"
#include "keyhole/client/tools/attributes.hpp"
#include "keyhole/client/tools/remote.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"

namespace keyhole::tools {
namespace {

std::string long_line(Remote& remote, const DirectoryEntry& entry) {
  const std::string name = io::printable(entry.name);
  if (!entry.file) return fmt::format("{:<58} {}", "??????????", name);
  const FileAttributes& file = entry.file.attributes();
  const std::string target = target_of(remote, entry.file);
  return fmt::format("{} {:>3} {:>6} {:>6} {:>12} {:%F %R} {}{}", mode_text(file), file.links,
                     file.uid, file.gid, file.size,
                     fmt::localtime(std::time_t{file.modified.seconds}), name,
                     target.empty() ? "" : " -> " + io::printable(target));
}

// A link that leads nowhere is listed itself, as by ls(1).
File find_listed(Remote& remote, FollowLink follow) {
  File named = remote.open(FollowLink::no);
  if (follow == FollowLink::no || named.type() != FileType::symbolic_link) return named;
  try {
    return remote.open(FollowLink::yes);
  } catch (const std::system_error& failure) {
    for (const int number : {ENOENT, ENOTDIR, ELOOP, EXDEV, EACCES}) {
      if (failure.code() == std::errc{number}) return named;
    }
    throw;
  }
}

std::vector<DirectoryEntry> entries_of(Remote& remote, FollowLink follow) {
  const File file = find_listed(remote, follow);
  const std::filesystem::path path = remote.url().path;
  if (file.type() != FileType::directory) return {{path.filename(), file}};
  try {
    return remote.run(remote.session().list(file));
  } catch (const std::system_error& failure) {
    throw std::system_error(
        in_context(remote.name(), with_export_remedy(remote.url(), failure.code())));
  }
}

}  // namespace

int list(const Flags& flags, const std::string& url, bool long_format) {
  Remote remote(flags, url);
  auto entries = entries_of(remote, long_format || flags.json ? FollowLink::no : FollowLink::yes);
  std::ranges::sort(entries, {}, &DirectoryEntry::name);

  if (flags.json) {
    auto all = nlohmann::ordered_json::array();
    for (const DirectoryEntry& entry : entries)
      all.push_back(to_json(entry.name, entry.file, target_of(remote, entry.file)));
    print_json({{"entries", all}});
    return exit_done;
  }
  std::string text;
  for (const DirectoryEntry& entry : entries) {
    text += (long_format ? long_line(remote, entry) : io::printable(entry.name)) + "\n";
  }
  print(text);
  return exit_done;
}

}  // namespace keyhole::tools
