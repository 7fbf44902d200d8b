#include "keyhole/client/tools/mount_point.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <mntent.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <filesystem>
#include <set>

#include "keyhole/client/core/mount_options.hpp"
#include "keyhole/client/fuse/mount.hpp"
#include "keyhole/client/fuse/proc.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/rpcrdma/text/option_value.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::tools {
namespace {

namespace fs = std::filesystem;

// A trailing slash is dropped, since it would query what is mounted there, which may be dead.
std::string real_path_of(const std::string& directory, const std::string& context) {
  const fs::path named = directory;
  std::error_code error;
  const fs::path path = fs::canonical(named.has_filename() ? named : named.parent_path(), error);
  if (error) throw_if(in_context(context, error));
  return path;
}

// Nothing, unless the topmost mount on `path` is Keyhole's.
std::optional<std::string> source_mounted_on(const std::string& path) {
  std::string mounts = fuse::read_proc("self/mounts");
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::fmemopen(mounts.data(), mounts.size(), "r"),
                                                    ::fclose);
  std::optional<std::string> source;
  std::vector<char> text(64 * KiB);
  mntent entry{};
  while (table && ::getmntent_r(table.get(), &entry, text.data(), static_cast<int>(text.size()))) {
    if (entry.mnt_dir != path) continue;
    source = entry.mnt_type == fuse::type_name ? std::optional(entry.mnt_fsname) : std::nullopt;
  }
  return source;
}

// Nothing, with errno set, if the mount does not say.
std::optional<std::string> options_of_mount(const std::string& path) {
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = ::getxattr(path.c_str(), fuse::options_attribute, list.data(), list.size());
  if (size < 0) return std::nullopt;
  list.resize(static_cast<std::size_t>(size));
  return list;
}

bool unmount_lazily(std::string path) {
  if (::umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0) return true;
  std::array<std::string, 2> words{"fusermount3", "-quz"};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), path.data()};
  pid_t child = 0;
  int status = 0;
  return ::posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0 &&
         ::waitpid(child, &status, 0) == child && status == 0;
}

struct KernelFlag {
  std::string_view sets;
  std::string_view clears;
  unsigned long bit;
};

constexpr std::array kernel_flags = std::to_array<KernelFlag>({{"nosuid", "suid", MS_NOSUID},
                                                               {"nodev", "dev", MS_NODEV},
                                                               {"noexec", "exec", MS_NOEXEC},
                                                               {"sync", "async", MS_SYNCHRONOUS},
                                                               {"dirsync", "", MS_DIRSYNC},
                                                               {"noatime", "", MS_NOATIME}});

bool is_fixed_once_mounted(const std::string& name) {
  const auto is_named = [&](const KernelFlag& flag) {
    return flag.sets == name || flag.clears == name;
  };
  const std::set<std::string_view> free{"ro", "rw", "remount", "bg", "fg", "retry"};
  return client::scope_of(name) != client::Scope::nothing && !free.contains(name) &&
         std::ranges::none_of(kernel_flags, is_named);
}

std::set<std::string> fixed_options_in(const std::string& list) {
  std::set<std::string> options;
  transport::for_each_option(list,
                             [&](std::string_view given, std::optional<std::string_view> value) {
                               const std::string name = io::lower_case(given);
                               if (is_fixed_once_mounted(name))
                                 options.insert(value ? name + "=" + io::lower_case(*value) : name);
                             });
  return options;
}

}  // namespace

void enter_mount_namespace(const std::string& name) {
  const bool is_process = name.find_first_not_of("0123456789") == std::string::npos;
  const std::string path = is_process ? "/proc/" + name + "/ns/mnt" : name;
  const io::FileDescriptor space(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!space || fuse::proc_directory() < 0 || ::setns(space.get(), CLONE_NEWNS) != 0)
    throw_errno("cannot enter the mount namespace " + name);
}

std::string prepare_mount_point(const std::string& directory, const std::string& source) {
  const std::string context = "cannot mount on " + directory;
  std::string path = real_path_of(directory, context);
  while (const std::optional<std::string> there = source_mounted_on(path)) {
    const bool dead = !options_of_mount(path) && errno == ENOTCONN;
    if (!dead && there == source)
      throw_if(explain(errno_error(EBUSY),
                       fmt::format("{}: {} is mounted there already", context, source)));
    if (!dead) return path;
    if (!unmount_lazily(path)) {
      throw_if(explain(errno_error(EBUSY),
                       context + ": a dead mount is in the way; have its owner unmount it"));
    }
  }
  std::error_code error;
  if (!fs::is_directory(path, error))
    throw_if(in_context(context, error ? error : errno_error(ENOTDIR)));
  return path;
}

void remount(const std::string& directory, const ClientOptions& options, const std::string& list) {
  const std::string context = "cannot remount " + directory;
  const std::string path = real_path_of(directory, context);
  if (!source_mounted_on(path))
    throw_if(explain(errno_error(EINVAL), context + ": Keyhole has nothing mounted there"));
  const std::optional<std::string> current = options_of_mount(path);
  if (!current) throw_errno(context);
  const std::set<std::string> fixed = fixed_options_in(*current);
  for (const std::string& option : fixed_options_in(list)) {
    if (fixed.contains(option)) continue;
    throw_if(
        explain(errno_error(EINVAL),
                fmt::format("{}: a remount cannot set {}; unmount it first", context, option)));
  }

  unsigned long bits = MS_NOSUID | MS_NODEV;  // as libfuse mounts
  if (options.read_only) bits |= MS_RDONLY;
  for (const std::string& name : options.mount_flags) {
    for (const KernelFlag& flag : kernel_flags) {
      if (name == flag.sets) bits |= flag.bit;
      if (name == flag.clears) bits &= ~flag.bit;
    }
  }
  if (::mount(nullptr, path.c_str(), nullptr, MS_REMOUNT | bits, nullptr) != 0)
    throw_errno(context);
}

}  // namespace keyhole::tools
