// Removing and replacing names. NFSv3 cannot keep a file that has no name, so a file that is open
// here gets a silly rename instead, and its silly name is removed at its last close.

#include <fmt/format.h>

#include "keyhole/client/core/names.hpp"
#include "keyhole/client/fuse/operations.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::fuse {
namespace {

using client::outcome_is_unknown;
using client::Prior;

// The kernel adjusts its cached link count only for the links and unlinks that it knows of.
void note_new_link_count(FileSystem& system, Inode& inode) {
  system.inodes.note_change(inode);
  system.notifier.drop_attributes(inode.number);
}

io::Task<std::error_code> outcome_of(io::Task<> change) {
  try {
    co_await std::move(change);
  } catch (const std::system_error& failure) {
    co_return failure.code();
  }
  co_return std::error_code();
}

// A change is retransmitted only if the name still holds this file, so an old answer will not do.
io::Task<File> current_file(const Request& request, File directory, std::string name) {
  if (const auto child = request.inodes.confirmed_child_of(*request.inode, name))
    co_return child->file;
  co_return co_await request.session.lookup(directory, name);
}

// Looks up a file that may need a silly rename. If no file is open or closing, it skips the call.
io::Task<File> find_if_in_use(const Request& request, File directory, std::string name) {
  if (request.system.opens == 0 && request.system.closings.empty()) co_return File();
  co_return co_await request.session.find(directory, name);
}

// The inode of a file that is about to lose `name`, if it needs a silly rename; otherwise null.
io::Task<std::shared_ptr<Inode>> needs_silly_name(const Request& request, File found,
                                                  std::string name) {
  const std::shared_ptr<Inode> inode = found ? request.inodes.find(found) : nullptr;
  if (!inode) co_return nullptr;
  if (inode->opens > 0 && std::ranges::count(inode->silly_names, name, &SillyName::name) != 0)
    throw_if(errno_error(EBUSY));
  if (inode->opens == 0) co_await write_back(request.system, *inode);
  const bool has_one = std::ranges::any_of(inode->silly_names, &SillyName::certain);
  co_return inode->opens > 0 && !has_one ? inode : nullptr;
}

// In a sticky directory, a user may be able to link a file, and then not to remove that link.
bool could_remove_link(const fuse_ctx& caller, const Inode& directory, const Inode& file) noexcept {
  return (directory.attributes.mode & S_ISVTX) == 0 || caller.uid == directory.attributes.uid ||
         caller.uid == file.attributes.uid;
}

// The silly rename: gives an open file a .nfs name, in the directory of the name that it is losing.
class SillyRename {
 public:
  SillyRename(FileSystem& system, std::shared_ptr<Inode> inode, File directory, std::string name)
      : system_(system),
        session_(system.session),
        inode_(std::move(inode)),
        directory_(std::move(directory)),
        name_(std::move(name)) {}

  io::Task<> instead_of_removal() {
    const std::error_code error = co_await move_aside();
    if (!error || outcome_is_unknown(error)) keep_until_closed(!error);
    throw_if(error);
  }

  // Uses LINK if possible, so that the name never goes missing, and nothing has to be moved back.
  io::Task<> before_replacement(bool may_link) {
    std::error_code error = errno_error(EPERM);
    if (may_link) error = co_await outcome_of(link());
    linked_ = !error;
    if (outcome_is_unknown(error)) {
      keep_until_closed(false);
    } else if (error) {
      error = co_await move_aside();
      if (outcome_is_unknown(error)) note_stranded();
    }
    throw_if(error);
  }

  // A failed RENAME may still have taken effect, so undo() first checks what the name holds now.
  io::Task<> after_replacement(std::error_code error) {
    if (error && !outcome_is_unknown(error)) {
      const std::error_code not_undone = co_await outcome_of(undo());
      note_new_link_count(system_, *inode_);
      if (!not_undone) co_return;
    }
    if (!error || linked_) {
      keep_until_closed(true);
    } else {
      note_stranded();
    }
  }

 private:
  io::Task<> link() {
    co_await session_.link(inode_->file.as(directory_), directory_, silly_name_, Prior::absent());
  }

  io::Task<std::error_code> move_aside() {
    return outcome_of(
        session_.rename(directory_, name_, directory_, silly_name_, Prior::present(inode_->file)));
  }

  // NFS has no rename that refuses to replace, so looking just before is all that can be done.
  io::Task<> undo() {
    const File now = co_await session_.find(directory_, name_);
    const bool untouched = linked_ ? client::is_same_file(now, inode_->file) : !now;
    if (!untouched) throw_if(errno_error(EEXIST));
    Prior prior = Prior::present(inode_->file);
    prior.target_absent = true;
    io::Task<> step = linked_ ? session_.remove(directory_, silly_name_, prior)
                              : session_.rename(directory_, silly_name_, directory_, name_, prior);
    co_await std::move(step);
  }

  // The file may have been closed during the silly rename.
  void keep_until_closed(bool certain) const {
    inode_->silly_names.push_back({directory_, silly_name_, certain});
    if (inode_->opens == 0) finish_closing(system_, inode_);
  }

  // The file was only to be replaced, and may not have been, so its silly name is not removed.
  void note_stranded() const {
    system_.log(*inode_,
                "a rename that was to replace it failed, and it may be left as " + silly_name_);
  }

  FileSystem& system_;
  client::Session& session_;
  std::shared_ptr<Inode> inode_;
  File directory_;
  std::string name_;
  std::string silly_name_ = fmt::format(".nfs{:016x}", io::random_value<std::uint64_t>());
  bool linked_ = false;
};

}  // namespace

io::Task<> remove_silly_names(FileSystem& system, std::shared_ptr<Inode> inode) {
  if (inode->opens > 0 || inode->silly_names.empty()) co_return;
  const UnderWay::Entry removal(system.removals);
  const std::vector<SillyName> names = std::exchange(inode->silly_names, {});
  for (const SillyName& silly : names) {
    const std::error_code error =
        co_await outcome_of(system.session.remove(silly.directory, silly.name, Prior::present()));
    if (error && error != ServerStatus::not_found && error != ServerStatus::stale)
      system.log(*inode, fmt::format("it is left behind as {}: {}", silly.name, error.message()));
  }
  note_new_link_count(system, *inode);
}

io::Task<> remove(Request request, std::string name) {
  const File directory = request.file();
  const DirectoryChange change(request);
  const UnderWay::Entry removal(request.system.removals);
  const File found = co_await current_file(request, directory, name);
  const std::shared_ptr<Inode> in_use = co_await needs_silly_name(request, found, name);
  if (in_use) {
    SillyRename silly(request.system, in_use, directory, name);
    co_await silly.instead_of_removal();
  } else {
    co_await request.session.remove(directory, name, Prior::present(found));
  }
  request.inode->children.erase(name);
  request.reply_done();
}

io::Task<> remove_directory(Request request, std::string name) {
  const DirectoryChange change(request);
  // close() returns before its file's silly name is gone.
  co_await request.system.closings.until_ended(request.system.waiters);
  const std::shared_ptr<Inode> child = request.inodes.confirmed_child_of(*request.inode, name);
  const Prior prior = child ? Prior::present(child->file) : Prior();
  co_await request.session.remove_directory(request.file(), name, prior);
  request.inode->children.erase(name);
  request.reply_done();
}

io::Task<> rename(Request request, std::string name, fuse_ino_t new_parent, std::string new_name,
                  unsigned flags) {
  if (flags != 0) throw_if(errno_error(EINVAL));  // NFS can neither exchange nor refuse to replace
  const std::shared_ptr<Inode> target = request.inodes.at(new_parent);
  const File from = request.file();
  const File to = target->file.as(from);
  const DirectoryChange leaving(request);
  const DirectoryChange arriving(request.inodes, *target);
  const UnderWay::Entry removal(request.system.removals);

  const File moved = co_await current_file(request, from, name);
  const File replaced = co_await find_if_in_use(request, to, new_name);
  const std::shared_ptr<Inode> in_use = co_await needs_silly_name(request, replaced, new_name);
  std::optional<SillyRename> silly;
  if (in_use) {
    silly.emplace(request.system, in_use, to, new_name);
    co_await silly->before_replacement(could_remove_link(request.caller(), *target, *in_use));
  }
  const std::error_code error =
      co_await outcome_of(request.session.rename(from, name, to, new_name, Prior::present(moved)));
  if (silly) co_await silly->after_replacement(error);
  throw_if(error);
  request.inodes.note_move(*request.inode, name, *target, new_name,
                           request.inodes.find(moved).get());
  request.reply_done();
}

}  // namespace keyhole::fuse
