// cp: works out what is to be copied where, by the rules of cp(1).

#include <filesystem>

#include <nlohmann/json.hpp>

#include "keyhole/client/tools/copy_context.hpp"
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
  const File source = remote.open(FollowLink::yes);
  const bool is_directory = source.type() == nfs3::FileType::directory;
  check_recursion(remote.url().path, is_directory, recursive);

  std::error_code missing;
  fs::path path = without_trailing_slashes(target);
  const std::string name = own_name(remote.url().path);
  if (fs::is_directory(target, missing)) {
    if (!name.empty()) path /= name;
  } else if (target.ends_with('/') && !is_directory) {
    fail(target, ENOTDIR);
  }
  return download(context, source, path);
}

// Empty if there is none.
File open_if_there(Remote& remote, const std::string& path) {
  try {
    return remote.run(remote.session().open(path, FollowLink::yes));
  } catch (const std::system_error& failure) {
    if (failure.code() == nfs3::Status::not_found) return {};
    throw std::system_error(in_context(path, failure.code()));
  }
}

io::Task<> plan_upload(Remote& remote, CopyContext& context, const std::string& source,
                       bool recursive) {
  std::error_code error;
  const bool is_directory = fs::is_directory(source, error);
  if (error) fail(source, error.value());
  check_recursion(source, is_directory, recursive);

  remote.run(remote.session().mount());
  const fs::path path = remote.url().path;
  const File existing = open_if_there(remote, path);
  if (existing && existing.type() == nfs3::FileType::directory) {
    return upload(context, source, existing, own_name(source));
  }
  if (remote.url().names_folder && !is_directory) fail(path, ENOTDIR);
  const File parent = open_if_there(remote, path.parent_path());
  if (!parent) fail(path.parent_path(), ENOENT);
  return upload(context, source, parent, path.filename());
}

}  // namespace

int copy(const Flags& flags, const std::string& source, const std::string& target, bool recursive) {
  const bool downloads = Url::resembles(source);
  if (downloads == Url::resembles(target)) {
    throw UsageError(
        "cp takes one local path and one URL; write the URL as nfs://host/path or host:/path");
  }
  if (source.empty() || target.empty()) throw UsageError("a path cannot be empty");

  const auto started = std::chrono::steady_clock::now();
  Remote remote(flags, downloads ? source : target);
  CopyContext context(remote.session());
  remote.run(downloads ? plan_download(remote, context, target, recursive)
                       : plan_upload(remote, context, source, recursive));
  remote.run(context.finish());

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

}  // namespace keyhole::tools
