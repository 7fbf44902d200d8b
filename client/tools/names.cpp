// mkdir, rm and mv.

#include <sys/stat.h>

#include <filesystem>

#include "keyhole/client/core/types.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/client/tools/remote.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::tools {
namespace {

namespace fs = std::filesystem;
using client::Prior;

constexpr std::size_t removals_in_flight = 32;

// Runs `step`, and says of its failure that it is about `path`.
template <class Step>
auto about(Remote& remote, const std::string& path, const Step& step) {
  try {
    return step();
  } catch (const std::system_error& failure) {
    throw std::system_error(
        in_context(remote.name(path), with_export_remedy(remote.url(), failure.code())));
  }
}

File parent_of(Remote& remote, const fs::path& path) {
  if (path == remote.session().export_path())
    throw_if(explain(errno_error(EBUSY), "it is the export itself; name something in it"));
  return remote.run(remote.session().open(path.parent_path(), FollowLink::yes));
}

void make_folder(Remote& remote, const fs::path& path, std::uint32_t mode, bool parents) {
  const File existing = remote.open_if_there(path, FollowLink::yes);
  if (existing && parents && existing.type() == FileType::directory) return;
  if (!existing && parents) make_folder(remote, path.parent_path(), mode | S_IWUSR | S_IXUSR, true);
  about(remote, path, [&] {
    if (existing) throw_if(errno_error(EEXIST));
    remote.run(remote.session().make_directory(parent_of(remote, path), path.filename(), mode,
                                               Prior::absent()));
  });
}

// Goes on past a failure, as rm(1) does, and never follows a link.
class Removal {
 public:
  Removal(Remote& remote, bool force)
      : remote_(remote), session_(remote.session()), force_(force) {}

  io::Task<> remove(File directory, DirectoryEntry entry, std::string path,
                    WalkDepth descent = {}) {
    try {
      if (entry.file && entry.file.type() == FileType::directory) {
        const std::size_t before = failures;
        co_await empty(entry.file, path, descent);
        if (failures == before)
          co_await session_.remove_directory(directory, entry.name, Prior::present(entry.file));
      } else {
        co_await session_.remove(directory, entry.name, Prior::present(entry.file));
      }
    } catch (const std::system_error& failure) {
      if (failure.code() == std::errc::read_only_file_system ||
          failure.code() == std::errc::timed_out || failure.code() == Errc::protocol_violation)
        throw;
      if (force_ && failure.code() == ServerStatus::not_found) co_return;
      ++failures;
      print_error(remote_.name(path) + ": " +
                  with_export_remedy(remote_.url(), failure.code()).message());
    }
  }

  std::size_t failures = 0;

 private:
  io::Task<> empty(File directory, std::string path, WalkDepth above) {
    std::vector<DirectoryEntry> entries = co_await session_.list(directory);
    const WalkDepth descent = above.below(entries.size());
    const auto folders = std::ranges::partition(entries, [](const DirectoryEntry& entry) {
      return !entry.file || entry.file.type() != FileType::directory;
    });
    io::TaskGroup files(removals_in_flight);
    for (auto entry = entries.begin(); entry != folders.begin() && !files.failed(); ++entry) {
      co_await files.spawn(remove(directory, *entry, path + "/" + entry->name));
    }
    co_await files.join();
    for (const DirectoryEntry& folder : folders)
      co_await remove(directory, folder, path + "/" + folder.name, descent);
  }

  Remote& remote_;
  client::Session& session_;
  bool force_;
};

void refuse_dots(const Url& url, const std::string& verb) {
  if (url.names_contents)
    throw UsageError("a path that ends in . or .. cannot be " + verb + "; name the folder");
}

// One connection serves both URLs, so the target's server and options must match the source's.
void require_same_server(const Url& from, const Url& to) {
  if (io::lower_case(to.host) != io::lower_case(from.host) ||
      (to.options.port && to.options.port != from.options.port)) {
    throw UsageError("mv works within one server; use cp and rm");
  }
  const std::vector<std::string_view> given = io::split(from.query, ',');
  for (const std::string_view option : io::split(to.query, ',')) {
    if (std::ranges::count(given, option) != 0) continue;
    throw UsageError("mv takes its options from the source, which lacks " + std::string(option) +
                     "; give it there, or after -o");
  }
}

}  // namespace

int make_directory(const Flags& flags, const std::string& url, bool parents) {
  Remote remote(flags, url);
  remote.run(remote.session().mount());
  make_folder(remote, remote.url().path, ACCESSPERMS & ~current_umask(), parents);
  return exit_done;
}

int remove(const Flags& flags, const std::string& url, bool recursive, bool force) {
  refuse_dots(parse_target(url), "removed");
  Remote remote(flags, url);
  remote.run(remote.session().mount());
  remote.require_plain_path(remote.url());
  const fs::path path = remote.url().path;
  const File file = remote.open_if_there(path, FollowLink::no);
  if (!file && force) return exit_done;
  Removal removal(remote, force);
  about(remote, path, [&] {
    if (!file) throw_if(errno_error(ENOENT));
    const bool is_folder = file.type() == FileType::directory;
    if (remote.url().names_folder && !is_folder) throw_if(errno_error(ENOTDIR));
    const File parent = parent_of(remote, path);
    if (is_folder && !recursive)
      throw_if(explain(errno_error(EISDIR), "it is a folder; add -r to remove it"));
    remote.run(removal.remove(parent, {path.filename(), file}, path));
  });
  return removal.failures == 0 ? exit_done : exit_failed;
}

int move(const Flags& flags, const std::string& source, const std::string& target) {
  const Url to = parse_target(target);
  const Url from = parse_target(source);
  refuse_dots(from, "moved");
  require_same_server(from, to);
  Remote remote(flags, source);
  remote.run(remote.session().mount());
  remote.require_plain_path(from);
  remote.require_plain_path(to);
  const File moved = remote.open_if_there(from.path, FollowLink::no);
  if (!moved || (from.names_folder && moved.type() != FileType::directory))
    throw_if(in_context(remote.name(), errno_error(moved ? ENOTDIR : ENOENT)));
  const fs::path old_path = from.path;
  fs::path new_path = to.path;
  const File existing = remote.open_if_there(new_path, FollowLink::yes);
  if (existing && existing.type() == FileType::directory) {
    new_path /= old_path.filename();
  } else if (to.names_contents || (to.names_folder && moved.type() != FileType::directory)) {
    throw_if(in_context(remote.name(new_path),
                        errno_error(existing || !to.names_contents ? ENOTDIR : ENOENT)));
  }
  const File old_parent = about(remote, old_path, [&] { return parent_of(remote, old_path); });
  about(remote, new_path, [&] {
    remote.run(remote.session().rename(old_parent, old_path.filename(), parent_of(remote, new_path),
                                       new_path.filename(), Prior::present(moved)));
  });
  return exit_done;
}

}  // namespace keyhole::tools
