// Looking names up, and making them. The kernel looks each new name up first, and finds it absent.

#include <sys/sysmacros.h>

#include "keyhole/client/core/names.hpp"
#include "keyhole/client/fuse/operations.hpp"
#include "keyhole/client/fuse/proc.hpp"

namespace keyhole::fuse {
namespace {

using client::Prior;

constexpr Duration expiry_patience = std::chrono::seconds(1);

FileType type_of(mode_t mode) {
  if (S_ISBLK(mode)) return FileType::block_device;
  if (S_ISCHR(mode)) return FileType::character_device;
  return S_ISSOCK(mode) ? FileType::socket : FileType::fifo;
}

// Looks `name` up on the server. Null if it does not exist.
io::Task<std::shared_ptr<Inode>> ask_server(const Request& request, const std::string& name) {
  Inode& directory = *request.inode;
  const File as_caller = request.file();
  const File found = co_await request.session.find(as_caller, name);
  // The directory's mode decides whether other users may be shown the answer.
  if (request.inodes.guards_names() && request.system.options.cache.attributes &&
      request.inodes.has_expired(directory)) {
    co_await refresh(request.system, directory, as_caller);
  }
  co_return found ? request.inodes.adopt(found, request.generation_at_request) : nullptr;
}

// The same, for the retry of an open. A removal that is under way has not seen the file as open.
io::Task<std::shared_ptr<Inode>> ask_for_retried_open(const Request& request,
                                                      const std::string& name) {
  constexpr int most_attempts = 8;
  FileSystem& system = request.system;
  for (int attempt = 1;; ++attempt) {
    co_await system.removals.until_ended(system.waiters);
    const AttributeGeneration start = system.inodes.now();
    std::shared_ptr<Inode> child = co_await ask_server(request, name);
    const bool is_settled = system.removals.empty() && request.inode->changed_at <= start;
    if (!is_settled && attempt < most_attempts) continue;
    system.retried_opens.note_found(request.caller().pid, child);
    co_return child;
  }
}

// The kernel opens a FIFO, a socket or a device without asking the mount. So its lookup succeeds
// only for root, for its owner, and for users who have every right that an open could need.
io::Task<> guard_special_file(const Request& request, Inode& special) {
  const uid_t user = request.caller().uid;
  if (user == 0 || user == special.attributes.uid) co_return;
  const bool is_socket = special.attributes.type == FileType::socket;
  co_await require_rights(request.system, special, special.file.as(request.file()),
                          right::modify | (is_socket ? 0 : right::read));
}

// After a chmod the kernel looks the directory up again before entering it, and its dentries must
// have expired by then. The wait is bounded, as an earlier notice may need this request's lock.
io::Task<> await_expiry(const Request& request, const Inode& directory) {
  request.running.give_up_after(expiry_patience);
  try {
    co_await request.system.notifier.until_delivered(directory.children_expired);
  } catch (const std::system_error&) {
    if (!request.running.gave_up()) throw;
  }
}

// Applies fs.protected_hardlinks. The kernel cannot, since it does not know the caller's rights,
// and Linux's NFS server does not.
io::Task<> guard_link(const Request& request, Inode& linked) {
  const uid_t user = request.caller().uid;
  if (user == 0 || user == linked.attributes.uid ||
      read_proc("sys/fs/protected_hardlinks").starts_with('0')) {
    co_return;
  }
  constexpr std::uint32_t rights = right::read | right::modify;
  const Permissions granted =
      co_await request.session.access(linked.file.as(request.file()), rights);
  if (granted.rights != rights) throw_if(errno_error(EPERM));
}

void reply_made(const Request& request, const std::string& name, const File& made) {
  request.reply_entry(name, request.inodes.adopt(made, request.generation_at_request));
}

}  // namespace

io::Task<> look_up(Request request, std::string name) {
  if (name.size() > request.system.mount_options.max_name) throw_if(errno_error(ENAMETOOLONG));
  std::shared_ptr<Inode> child = request.inodes.child_of(*request.inode, name);
  if (child) request.limit_revalidation();
  try {
    const bool is_retry = request.system.retried_opens.expects(request.caller().pid);
    const auto ask = is_retry ? ask_for_retried_open : ask_server;
    child = co_await ask(request, name);
  } catch (const std::system_error& failure) {
    if (!child || !request.falls_back_on_cache(failure.code())) throw;
  }
  request.running.give_up_when(nullptr);
  if (!child) {
    const fuse_entry_param absent = request.inodes.absent_entry(*request.inode, name);
    fuse_reply_entry(request.native, &absent);
    co_return;
  }
  if (request.inodes.guards_names() && child->is_special())
    co_await guard_special_file(request, *child);
  if (!request.system.notifier.has_delivered(child->children_expired))
    co_await await_expiry(request, *child);
  request.reply_entry(name, child);
}

io::Task<> read_link(Request request) {
  const std::string target = co_await request.session.read_link(request.file());
  fuse_reply_readlink(request.native, target.c_str());
}

io::Task<> make_node(Request request, std::string name, mode_t mode, dev_t device) {
  const DirectoryChange change(request);
  const NewNode what{type_of(mode), {.mode = mode & ALLPERMS}, major(device), minor(device)};
  io::Task<File> making =
      S_ISREG(mode) ? request.session.create(request.file(), name, mode & ALLPERMS, Prior::absent())
                    : request.session.make_node(request.file(), name, what, Prior::absent());
  const File made = co_await std::move(making);
  reply_made(request, name, made);
}

io::Task<> make_directory(Request request, std::string name, mode_t mode) {
  const DirectoryChange change(request);
  const File made = co_await request.session.make_directory(request.file(), name, mode & ALLPERMS,
                                                            Prior::absent());
  reply_made(request, name, made);
}

io::Task<> make_symlink(Request request, std::string name, std::string target) {
  const DirectoryChange change(request);
  const File made =
      co_await request.session.make_symlink(request.file(), name, target, Prior::absent());
  reply_made(request, name, made);
}

io::Task<> link(Request request, fuse_ino_t existing, std::string name) {
  const DirectoryChange change(request);
  const std::shared_ptr<Inode> inode = request.inodes.at(existing);
  const File directory = request.file();
  if (request.inodes.guards_names()) co_await guard_link(request, *inode);
  co_await write_back(request.system, *inode);
  const File linked =
      co_await request.session.link(inode->file.as(directory), directory, name, Prior::absent());
  request.inodes.note_change(*inode);
  request.generation_at_request = request.inodes.now();
  reply_made(request, name, linked);
}

}  // namespace keyhole::fuse
