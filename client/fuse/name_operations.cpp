#include <sys/sysmacros.h>

#include <fmt/format.h>

#include "keyhole/client/commons.hpp"
#include "keyhole/client/fuse/operations.hpp"
#include "keyhole/rpcrdma/io/random.hpp"

namespace keyhole::fuse {
namespace {

// Listings that were asked for before the change, or during it, are out of date.
class DirectoryChange : NonMovable {
 public:
  DirectoryChange(Inodes& inodes, Inode& directory) : inodes_(inodes), directory_(directory) {}
  explicit DirectoryChange(const Request& request)
      : DirectoryChange(request.inodes, *request.inode) {}
  ~DirectoryChange() { inodes_.note_change(directory_); }

 private:
  Inodes& inodes_;
  Inode& directory_;
};

// From before it is known whether the file that is losing a name is open, until it has lost it.
class Removal : NonMovable {
 public:
  explicit Removal(FileSystem& system) : system_(system), number_(++system.last_handle) {
    system.removals.insert(number_);
  }
  ~Removal() {
    system_.removals.erase(number_);
    system_.session.commons().waiters.notify();
  }

 private:
  FileSystem& system_;
  std::uint64_t number_;
};

nfs3::FileType type_of(mode_t mode) {
  if (S_ISBLK(mode)) return nfs3::FileType::block_device;
  if (S_ISCHR(mode)) return nfs3::FileType::character_device;
  return S_ISSOCK(mode) ? nfs3::FileType::socket : nfs3::FileType::fifo;
}

// The file that is about to lose this name, if it is open here or still being written, and so needs
// another. NFS has no way to keep a file without one.
io::Task<std::shared_ptr<Inode>> in_need_of_refuge(const Request& request, File directory,
                                                   std::string name) {
  if (request.system.opens + request.system.closing == 0) co_return nullptr;
  std::shared_ptr<Inode> inode;
  try {
    const File found = co_await request.session.lookup(directory, name);
    inode = request.inodes.find(found);
  } catch (const std::system_error& failure) {
    if (failure.code() != nfs3::Status::not_found) throw;
  }
  if (!inode) co_return nullptr;
  if (inode->refuge && inode->refuge->name == name && inode->opens > 0)
    throw_if(errno_error(EBUSY));
  if (inode->opens == 0) co_await write_back(*inode);
  co_return inode->opens > 0 && !inode->refuge ? inode : nullptr;
}

std::string refuge_name() { return fmt::format(".nfs{:016x}", io::random_value<std::uint64_t>()); }

// It may have been closed meanwhile.
io::Task<> record_refuge(FileSystem& system, std::shared_ptr<Inode> inode, File directory,
                         std::string name) {
  inode->refuge = {std::move(directory), std::move(name)};
  co_await remove_refuge(system, std::move(inode));
}

struct Shelter {
  std::string name = refuge_name();
  bool linked = false;  // or else renamed
};

// By a link if possible, so that the name that is being replaced never goes missing.
io::Task<Shelter> shelter(client::Session& session, const Inode& inode, File directory,
                          std::string name) {
  Shelter made;
  try {
    co_await session.link(inode.file.as(directory), directory, made.name);
    made.linked = true;
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::operation_canceled || failure.code() == std::errc::timed_out)
      throw;
  }
  if (!made.linked) co_await session.rename(directory, name, directory, made.name);
  co_return made;
}

// If this fails too, the file at least stays, under the shelter's name.
io::Task<> undo(client::Session& session, Shelter made, File directory, std::string name) {
  io::Task<> step = made.linked ? session.remove(directory, made.name)
                                : session.rename(directory, made.name, directory, name);
  co_await std::move(step);
}

}  // namespace

void Request::reply_entry(const File& found) const {
  const std::shared_ptr<Inode> child = inodes.look_up(found.as(File()), asked_at);
  const fuse_entry_param entry = inodes.entry_of(*child);
  if (fuse_reply_entry(native, &entry) != 0) inodes.forget(child->number, 1);
}

io::Task<> remove_refuge(FileSystem& system, std::shared_ptr<Inode> inode) {
  if (inode->opens > 0 || !inode->refuge) co_return;
  const Removal removal(system);
  const Inode::Refuge refuge = *std::exchange(inode->refuge, std::nullopt);
  try {
    co_await system.session.remove(refuge.directory, refuge.name);
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): nobody is left to tell
  }
}

io::Task<> look_up(Request request, std::string name) {
  const CacheOptions& cache = request.system.options.cache;
  try {
    const File found = co_await request.session.lookup(request.file, name);
    request.reply_entry(found);
  } catch (const std::system_error& failure) {
    if (failure.code() != nfs3::Status::not_found || cache.names != CacheOptions::Names::all) throw;
    const fuse_entry_param absent{.entry_timeout = request.inodes.seconds_to_cache(*request.inode)};
    fuse_reply_entry(request.native, &absent);
  }
}

io::Task<> read_link(Request request) {
  const std::string target = co_await request.session.read_link(request.file);
  fuse_reply_readlink(request.native, target.c_str());
}

io::Task<> make_node(Request request, std::string name, mode_t mode, dev_t device) {
  const DirectoryChange change(request);
  const nfs3::NewNode what{type_of(mode), {.mode = mode & ALLPERMS}, major(device), minor(device)};
  io::Task<File> making = S_ISREG(mode)
                              ? request.session.create(request.file, name, mode & ALLPERMS)
                              : request.session.make_node(request.file, name, what);
  const File made = co_await std::move(making);
  request.reply_entry(made);
}

io::Task<> make_directory(Request request, std::string name, mode_t mode) {
  const DirectoryChange change(request);
  const File made = co_await request.session.make_directory(request.file, name, mode & ALLPERMS);
  request.reply_entry(made);
}

io::Task<> make_symlink(Request request, std::string name, std::string target) {
  const DirectoryChange change(request);
  const File made = co_await request.session.make_symlink(request.file, name, target);
  request.reply_entry(made);
}

io::Task<> link(Request request, fuse_ino_t existing, std::string name) {
  const DirectoryChange change(request);
  const std::shared_ptr<Inode> inode = request.inodes.at(existing);
  co_await write_back(*inode);
  const File linked =
      co_await request.session.link(inode->file.as(request.file), request.file, name);
  request.inodes.note_change(*inode);
  request.asked_at = request.inodes.now();
  request.reply_entry(linked);
}

io::Task<> remove(Request request, std::string name) {
  const DirectoryChange change(request);
  const Removal removal(request.system);
  const std::shared_ptr<Inode> in_use = co_await in_need_of_refuge(request, request.file, name);
  if (in_use) {
    const std::string refuge = refuge_name();
    co_await request.session.rename(request.file, name, request.file, refuge);
    co_await record_refuge(request.system, in_use, request.file, refuge);
  } else {
    co_await request.session.remove(request.file, name);
  }
  request.reply_done();
}

io::Task<> remove_directory(Request request, std::string name) {
  const DirectoryChange change(request);
  // close() returns before its file's refuge is gone.
  co_await request.session.commons().waiters.until([&] { return request.system.closing == 0; });
  co_await request.session.remove_directory(request.file, name);
  request.reply_done();
}

io::Task<> rename(Request request, std::string name, fuse_ino_t new_parent, std::string new_name,
                  unsigned flags) {
  if (flags != 0) throw_if(errno_error(EINVAL));  // NFS can neither exchange nor refuse to replace
  const std::shared_ptr<Inode> target = request.inodes.at(new_parent);
  const File directory = target->file.as(request.file);
  const DirectoryChange leaving(request);
  const DirectoryChange arriving(request.inodes, *target);
  const Removal removal(request.system);
  const std::shared_ptr<Inode> in_use = co_await in_need_of_refuge(request, directory, new_name);
  std::optional<Shelter> made;
  if (in_use) made = co_await shelter(request.session, *in_use, directory, new_name);
  std::error_code error;
  try {
    co_await request.session.rename(request.file, name, directory, new_name);
  } catch (const std::system_error& failure) {
    error = failure.code();
  }
  // One that was cut off may have been carried out, and the old file must then not be moved over
  // the new.
  const bool refused =
      error && error != std::errc::operation_canceled && error != std::errc::timed_out;
  if (made && refused) co_await undo(request.session, *made, directory, new_name);
  if (made && !refused && (!error || made->linked))
    co_await record_refuge(request.system, in_use, directory, made->name);
  throw_if(error);
  request.reply_done();
}

}  // namespace keyhole::fuse
