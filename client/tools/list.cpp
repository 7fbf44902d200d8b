#include <ctime>
#include <filesystem>

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>

#include "keyhole/client/text.hpp"
#include "keyhole/client/tools/remote.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

struct TypeName {
  char letter;
  const char* word;
};

TypeName name_of(nfs3::FileType type) {
  switch (type) {
    using enum nfs3::FileType;
    case regular: return {'-', "file"};
    case directory: return {'d', "directory"};
    case block_device: return {'b', "block-device"};
    case character_device: return {'c', "character-device"};
    case symbolic_link: return {'l', "symlink"};
    case socket: return {'s', "socket"};
    case fifo: return {'p', "fifo"};
  }
  return {'?', "unknown"};
}

std::string permissions(std::uint32_t mode) {
  std::string text = "rwxrwxrwx";
  for (std::size_t bit = 0; bit < text.size(); ++bit) {
    if ((mode & (0400U >> bit)) == 0) text[bit] = '-';
  }
  for (std::size_t group = 0; group < 3; ++group) {
    char& execute = text[(3 * group) + 2];
    if ((mode & (04000U >> group)) != 0) execute = (execute == 'x' ? "sst" : "SST")[group];
  }
  return text;
}

// Empty unless it is a link.
std::string target_of(Remote& remote, const File& file) {
  if (file.type() != nfs3::FileType::symbolic_link) return {};
  return remote.run(remote.session().read_link(file));
}

std::string long_line(Remote& remote, const DirectoryEntry& entry) {
  const std::string name = client::printable(entry.name);
  if (!entry.file) return fmt::format("{:<58} {}", "??????????", name);
  const nfs3::Attributes& file = entry.file.attributes();
  const std::string target = target_of(remote, entry.file);
  return fmt::format("{}{} {:>3} {:>6} {:>6} {:>12} {:%F %R} {}{}", name_of(file.type).letter,
                     permissions(file.mode), file.links, file.uid, file.gid, file.size,
                     fmt::localtime(std::time_t{file.modified.seconds}), name,
                     target.empty() ? "" : " -> " + client::printable(target));
}

nlohmann::ordered_json to_json(Remote& remote, const DirectoryEntry& entry) {
  nlohmann::ordered_json json{{"name", entry.name}};
  if (!entry.file) return json;
  const nfs3::Attributes& file = entry.file.attributes();
  json.update({{"type", name_of(file.type).word},
               {"mode", fmt::format("{:04o}", file.mode)},
               {"links", file.links},
               {"uid", file.uid},
               {"gid", file.gid},
               {"size", file.size},
               {"mtime", file.modified.seconds},
               {"mtime_nsec", file.modified.nanoseconds}});
  if (const auto target = target_of(remote, entry.file); !target.empty()) json["target"] = target;
  return json;
}

// A link that leads nowhere is listed itself, as by ls(1).
File find_listed(Remote& remote, FollowLink follow) {
  File named = remote.open(FollowLink::no);
  if (follow == FollowLink::no || named.type() != nfs3::FileType::symbolic_link) return named;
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
  if (file.type() != nfs3::FileType::directory) return {{path.filename(), file}};
  try {
    return remote.run(remote.session().list(file));
  } catch (const std::system_error& failure) {
    throw std::system_error(
        in_context(remote.name(), with_squash_hint(remote.url(), failure.code())));
  }
}

}  // namespace

int list(const Flags& flags, const std::string& url, bool long_format) {
  Remote remote(flags, url);
  auto entries = entries_of(remote, long_format || flags.json ? FollowLink::no : FollowLink::yes);
  std::ranges::sort(entries, {}, &DirectoryEntry::name);

  if (flags.json) {
    auto all = nlohmann::ordered_json::array();
    for (const DirectoryEntry& entry : entries) all.push_back(to_json(remote, entry));
    print_json({{"entries", all}});
    return exit_done;
  }
  std::string text;
  for (const DirectoryEntry& entry : entries) {
    text += (long_format ? long_line(remote, entry) : client::printable(entry.name)) + "\n";
  }
  print(text);
  return exit_done;
}

}  // namespace keyhole::tools
