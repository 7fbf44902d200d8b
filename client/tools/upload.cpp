// cp, from this machine to the server.

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "keyhole/client/core/names.hpp"
#include "keyhole/client/core/types.hpp"
#include "keyhole/client/tools/copy_context.hpp"
#include "keyhole/client/tools/interruption.hpp"
#include "keyhole/client/tools/local_io.hpp"
#include "keyhole/client/tools/remote_draft.hpp"
#include "keyhole/client/tools/send_contents.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/rpcrdma/rpc/message.hpp"

namespace keyhole::tools {
namespace {

namespace fs = std::filesystem;

// A folder that the copy goes into, and the path of an entry in it, for messages.
struct Target {
  File directory;
  std::string entry;
};

struct RemoteTarget {
  File directory;
  std::string name;
  Paths paths;
  bool may_exist = true;  // false in a folder that this copy made
  // The top of the copy and the folder that holds it, once known.
  std::shared_ptr<std::vector<Target>> targets;
};

// Empty if there is none.
io::Task<File> find_existing(CopyContext& context, const RemoteTarget& place) {
  if (!place.may_exist) co_return File();
  co_return co_await context.session().find(place.directory, place.name);
}

// The regular file that is there, or else empty. Throws if what is there must stay.
io::Task<File> find_replaced(CopyContext& context, const RemoteTarget& place) {
  File old = co_await find_existing(context, place);
  if (!old || old.type() == FileType::symbolic_link) co_return File();
  if (old.type() == FileType::directory) throw_if(errno_error(EISDIR));
  if (old.type() != FileType::regular) throw_if(special_target_error());
  co_return old;
}

bool mode_lets_write(const FileAttributes& file, const rpc::Identity& user) {
  if (user.uid == 0) return true;
  if (user.uid == file.uid) return (file.mode & S_IWUSR) != 0;
  const bool member = user.gid == file.gid || std::ranges::count(user.groups(), file.gid) != 0;
  return (file.mode & (member ? S_IWGRP : S_IWOTH)) != 0;
}

// A rename checks only the folder's permissions, so this checks the old file's. The draft's owner
// shows whom the server takes this client for, which is someone else if it squashes.
void require_writable(const File& old, const File& draft, const ClientOptions& options) {
  rpc::Identity claimed = rpc::Identity::of_this_process();
  if (options.uid || options.gid) {
    claimed = {.uid = options.uid.value_or(claimed.uid), .gid = options.gid.value_or(claimed.gid)};
  }
  const rpc::Identity seen{.uid = draft.attributes().uid, .gid = draft.attributes().gid};
  if (!mode_lets_write(old.attributes(), claimed) ||
      (seen.uid != claimed.uid && !mode_lets_write(old.attributes(), seen))) {
    throw_if(errno_error(EACCES));
  }
}

// Best effort: only root can change the owner, but any member of the old group can keep that.
// Returns whether the file then has both the old owner and the old group.
io::Task<bool> keep_owner(client::Session& session, const File& draft, FileAttributes old) {
  std::vector<NewAttributes> changes;
  if (draft.attributes().uid != old.uid) changes.push_back({.uid = old.uid, .gid = old.gid});
  if (draft.attributes().gid != old.gid) changes.push_back({.gid = old.gid});
  for (const NewAttributes& change : changes) {
    try {
      const FileAttributes now = co_await session.set_attributes(draft, change);
      co_return now.uid == old.uid&& now.gid == old.gid;
    } catch (const std::system_error& failure) {
      const std::error_code error = failure.code();
      if (error != ServerStatus::not_owner && error != ServerStatus::access_denied &&
          error != ServerStatus::invalid && error != ServerStatus::not_supported) {
        throw;
      }
    }
  }
  const bool had_both = changes.empty();
  co_return had_both;
}

// For -a. Set-ID bits stay only with the owner that they were meant for.
io::Task<> copy_attributes(client::Session& session, File target, struct stat source) {
  const FileAttributes owner{.uid = source.st_uid, .gid = source.st_gid};
  const bool owned = co_await keep_owner(session, target, owner);
  NewAttributes wanted{.accessed = NewTime::at(source.st_atim.tv_sec, source.st_atim.tv_nsec),
                       .modified = NewTime::at(source.st_mtim.tv_sec, source.st_mtim.tv_nsec)};
  if (!S_ISLNK(source.st_mode))
    wanted.mode = source.st_mode & (owned ? ALLPERMS : ACCESSPERMS | S_ISVTX);
  co_await session.set_attributes(target, wanted);
}

io::Task<> set_mode(client::Session& session, File target, std::uint32_t mode) {
  const NewAttributes wanted{.mode = mode};
  co_await session.set_attributes(target, wanted);
}

// Accepts a folder that another client has made meanwhile.
io::Task<File> make_folder(client::Session& session, const RemoteTarget& place,
                           std::uint32_t mode) {
  try {
    co_return co_await session.make_directory(place.directory, place.name, mode,
                                              client::Prior::absent());
  } catch (const std::system_error& failure) {
    if (failure.code() != ServerStatus::exists) throw;
  }
  co_return co_await session.lookup(place.directory, place.name);
}

// Does not wait for a FIFO's writer. An inherited pipe or socket may not be ours to open again.
Source open_source(const std::string& path) {
  Source source;
  check(::stat(path.c_str(), &source.status));
  const bool regular = S_ISREG(source.status.st_mode);
  const std::optional<int> inherited = regular ? std::nullopt : descriptor_named_by(path);
  const int flags = O_RDONLY | O_NOCTTY | O_CLOEXEC | (regular ? 0 : O_NONBLOCK);
  source.descriptor = io::FileDescriptor(
      check(inherited ? ::fcntl(*inherited, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), flags)));
  check(::fstat(source.descriptor.get(), &source.status));
  return source;
}

io::Task<> write_file(CopyContext& context, const RemoteTarget& place, RemoteDraft& draft) {
  client::Session& session = context.session();
  const Source source = open_source(place.paths.local);
  const File old = co_await find_replaced(context, place);
  const std::uint32_t mode =
      old ? old.attributes().mode & 0777U : context.new_mode(source.status.st_mode);

  File target;
  try {
    target = co_await draft.create(mode | S_IWUSR);
  } catch (const std::system_error& failure) {
    throw_if(old ? unwritable_folder_error(failure.code()) : failure.code());
  }
  if (old) require_writable(old, target, session.url().options);

  const std::uint64_t size = co_await send_contents(context, source, target);
  if (context.keeps_attributes) {
    co_await copy_attributes(session, target, source.status);
  } else {
    if ((mode & S_IWUSR) == 0) co_await set_mode(session, target, mode);
    if (old) co_await keep_owner(session, target, old.attributes());
  }
  co_await draft.publish(place.name);
  ++context.files;
  context.bytes += size;
}

io::Task<> write_link(CopyContext& context, const RemoteTarget& place, RemoteDraft& draft) {
  const std::string target = fs::read_symlink(place.paths.local);
  const File old = co_await find_replaced(context, place);
  const File link = co_await draft.make_symlink(target);
  if (old) require_writable(old, link, context.session().url().options);
  if (context.keeps_attributes) {
    struct stat status{};
    check(::lstat(place.paths.local.c_str(), &status));
    co_await copy_attributes(context.session(), link, status);
  }
  co_await draft.publish(place.name);
  ++context.links;
}

io::Task<> upload_other(CopyContext& context, fs::file_type type, RemoteTarget place) {
  const bool regular = type == fs::file_type::regular;
  if (!regular && type != fs::file_type::symlink) throw LocalError(special_source_error());
  RemoteDraft draft(context, place.directory, place.paths.remote);
  io::Task<> work = (regular ? write_file : write_link)(context, place, draft);
  co_await draft.guard(std::move(work));
}

io::Task<> look_for_marker(RemoteDraft& marker, const std::string& folder) {
  try {
    co_await marker.create(0600);
  } catch (const std::system_error& failure) {
    if (failure.code() == ServerStatus::access_denied) co_return;  // so the copy cannot grow there
    throw;
  }
  std::error_code missing;
  if (fs::exists(fs::path(folder) / marker.name(), missing)) throw LocalError(into_itself_error());
}

// The server may be exporting the very folder that is being read. Equal inode numbers only suggest
// that; a name that is made there and found here proves it.
io::Task<> refuse_if_same(CopyContext& context, const std::string& folder, ino_t inode,
                          const Target& target) {
  if (inode != target.directory.attributes().file_id) co_return;
  RemoteDraft marker(context, target.directory, target.entry);
  co_await marker.guard(look_for_marker(marker, folder));
}

io::Task<> upload_entry(CopyContext& context, fs::file_type type, RemoteTarget place);

io::Task<> upload_directory(CopyContext& context, RemoteTarget place) {
  const std::string& path = place.paths.local;
  struct stat status{};
  check(::stat(path.c_str(), &status));
  const bool is_top = !place.targets;
  if (is_top) {
    place.targets = std::make_shared<std::vector<Target>>();
    if (!place.name.empty()) place.targets->push_back({place.directory, place.paths.remote});
  }
  for (const Target& target : *place.targets) {
    co_await refuse_if_same(context, path, status.st_ino, target);
  }

  const std::vector<fs::directory_entry> entries(fs::directory_iterator(path), {});
  const std::uint32_t mode = context.new_mode(status.st_mode);
  File directory = place.directory;
  if (!place.name.empty()) directory = co_await find_existing(context, place);
  const bool made = !directory;
  if (made) directory = co_await make_folder(context.session(), place, mode | S_IRWXU);
  if (directory.type() != FileType::directory) throw_if(errno_error(ENOTDIR));
  if (is_top) {
    place.targets->push_back({directory, (place.paths / "").remote});
    co_await refuse_if_same(context, path, status.st_ino, place.targets->back());
  }
  ++context.directories;

  for (const fs::directory_entry& entry : entries) {
    if (context.stopped()) break;
    std::error_code vanished;  // which opening it will report
    const fs::file_type type = entry.symlink_status(vanished).type();
    const std::string name = entry.path().filename();
    RemoteTarget inner{directory, name, place.paths / name, !made, place.targets};
    co_await upload_entry(context, vanished ? fs::file_type::regular : type, std::move(inner));
  }
  if (context.keeps_attributes) {
    context.attempt_last(place.paths, copy_attributes(context.session(), directory, status));
  } else if (made && (mode & S_IRWXU) != S_IRWXU) {
    context.attempt_last(place.paths, set_mode(context.session(), directory, mode));
  }
}

io::Task<> upload_entry(CopyContext& context, fs::file_type type, RemoteTarget place) {
  Paths paths = place.paths;
  if (type == fs::file_type::directory) {
    return context.attempt(std::move(paths), upload_directory(context, std::move(place)));
  }
  return context.attempt_concurrently(std::move(paths),
                                      upload_other(context, type, std::move(place)));
}

}  // namespace

io::Task<> upload(CopyContext& context, Paths paths, fs::file_type type, File directory,
                  std::string name) {
  return upload_entry(context, type, {std::move(directory), std::move(name), std::move(paths)});
}

}  // namespace keyhole::tools
