// cp: works out what is to be copied where, by the rules of cp(1).

#include <filesystem>

#include <nlohmann/json.hpp>

#include "keyhole/client/core/links.hpp"
#include "keyhole/client/core/types.hpp"
#include "keyhole/client/tools/copy_context.hpp"
#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/remote.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& path, int number) {
  throw std::system_error(in_context(path, errno_error(number)));
}

void check_recursion(const std::string& path, bool is_directory, bool recursive) {
  if (is_directory && !recursive) {
    throw_if(explain(errno_error(EISDIR), path + " is a folder; add -r to copy it"));
  }
}

std::string without_trailing_slashes(std::string path) {
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

// Empty for "." and the like, whose contents go straight into the target.
std::string own_name(const std::string& path) {
  const std::string name = fs::path(without_trailing_slashes(path)).filename();
  return name == "." || name == ".." ? "" : name;
}

io::Task<> plan_download(Remote& remote, CopyContext& context, const std::string& target,
                         bool recursive) {
  const File source = remote.open(recursive ? FollowLink::no : FollowLink::yes);
  const bool is_directory = source.type() == FileType::directory;
  check_recursion(remote.name(), is_directory, recursive);

  std::error_code missing;
  fs::path path = without_trailing_slashes(target);
  const std::string name = remote.url().names_contents ? "" : own_name(remote.url().path);
  if (fs::is_directory(target, missing)) {
    if (!name.empty()) {
      path /= name;
      // Only a link that the user names may lead a tree elsewhere.
      if (is_directory && fs::is_symlink(path, missing)) fail(path, ENOTDIR);
    }
  } else if (target.ends_with('/') && !is_directory) {
    fail(target, ENOTDIR);
  }
  try {
    return download(context, source, {path, remote.name()});
  } catch (const std::system_error& failure) {
    throw std::system_error(in_context(path, failure.code()));
  }
}

// Follows symbolic links to the path that a write to `named` would reach. Any ".." is kept, since
// only the server can resolve it.
fs::path through_links(Remote& remote, const fs::path& named) {
  fs::path path = named;
  for (int links = 0; links <= max_links_followed; ++links) {
    const File found = remote.open_if_there(path, FollowLink::no);
    if (!found && links > 0) throw_if(in_context(remote.name(named), dangling_target_error()));
    if (found && found.type() == FileType::directory) fail(remote.name(named), EISDIR);
    if (!found || found.type() != FileType::symbolic_link) return path;
    path = path.parent_path() / remote.run(remote.session().read_link(found));
  }
  fail(remote.name(named), ELOOP);
}

// A link is followed unless there is -r, and a pipe or a device is read like a file.
fs::file_type type_to_upload(const std::string& source, bool recursive) {
  std::error_code error;
  const fs::file_type type =
      (recursive ? fs::symlink_status(source, error) : fs::status(source, error)).type();
  if (error) fail(source, error.value());
  return type == fs::file_type::directory || type == fs::file_type::symlink
             ? type
             : fs::file_type::regular;
}

io::Task<> plan_upload(Remote& remote, CopyContext& context, const std::string& source,
                       bool recursive) {
  const fs::file_type type = type_to_upload(source, recursive);
  const bool is_directory = type == fs::file_type::directory;
  check_recursion(source, is_directory, recursive);

  remote.run(remote.session().mount());
  remote.require_plain_path(remote.url());
  fs::path path = remote.url().path;
  const File existing = remote.open_if_there(path, FollowLink::yes);
  if (existing && existing.type() == FileType::directory) {
    const std::string name = own_name(source);
    if (name.empty()) return upload(context, {source, remote.name()}, type, existing, "");
    path /= name;
  } else if (remote.url().names_contents || (remote.url().names_folder && !is_directory)) {
    fail(remote.name(), existing || !remote.url().names_contents ? ENOTDIR : ENOENT);
  }

  if (type == fs::file_type::regular) path = through_links(remote, path);
  const File parent = remote.open_if_there(path.parent_path(), FollowLink::yes);
  if (!parent) fail(remote.name(path.parent_path()), ENOENT);
  return upload(context, {source, remote.name(path)}, type, parent, path.filename());
}

int copy_checked(const Flags& flags, const std::string& source, const std::string& target,
                 CopyOptions options) {
  const bool recursive = options.recursive;
  const bool downloads = Url::resembles(source);
  const auto started = std::chrono::steady_clock::now();
  Remote remote(flags, downloads ? source : target);
  CopyContext context(remote.session(), options.keeps_attributes);
  remote.run(context.run(downloads ? plan_download(remote, context, target, recursive)
                                   : plan_upload(remote, context, source, recursive)));
  if (interrupted()) return exit_failed;

  if (flags.json) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
    print_json({{"files", context.files},
                {"directories", context.directories},
                {"links", context.links},
                {"bytes", context.bytes},
                {"failures", context.failures},
                {"seconds", elapsed.count()}});
  }
  return context.failures == 0 ? exit_done : exit_failed;
}

}  // namespace

int copy(const Flags& flags, const std::string& source, const std::string& target,
         CopyOptions options) {
  if (Url::resembles(source) == Url::resembles(target)) {
    throw UsageError(
        "cp takes one local path and one URL; write the URL as nfs://host/path or host:/path");
  }
  if (source.empty() || target.empty()) throw UsageError("a path cannot be empty");
  if (Url::resembles(target)) parse_target(target);
  const int status = copy_checked(flags, source, target, options);
  die_if_interrupted();
  return status;
}

}  // namespace keyhole::tools
