// Opening and closing files.

#include <fcntl.h>

#include "keyhole/client/core/names.hpp"
#include "keyhole/client/fuse/operations.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"

namespace keyhole::fuse {
namespace {

constexpr int opened_to_execute = 040;  // the kernel's __FMODE_EXEC
constexpr int most_creation_races = 8;
constexpr std::size_t largest_read_at_open = 32 * KiB;

io::Task<> settle(FileSystem& system, std::shared_ptr<Inode> inode) {
  const UnderWay::Entry closing(system.closings);
  try {
    co_await write_back(system, *inode);  // of a mapping, which can outlast the close
  } catch (const std::system_error&) {    // NOLINT(*-empty-catch): the mount is ending
  }
  co_await remove_silly_names(system, inode);
}

// An open counts from its start, so that a concurrent removal does a silly rename.
class Opening : NonMovable {
 public:
  Opening(FileSystem& system, std::shared_ptr<Inode> inode)
      : system_(system), inode_(std::move(inode)) {
    count_open(system_, *inode_);
  }
  ~Opening() {
    if (inode_) count_close(system_, std::move(inode_));
  }

  /// `reply` gives the kernel `info`, and returns 0 if it was still waiting.
  template <class Reply>
  void complete(const File& opener, fuse_file_info info, const Reply& reply) {
    const auto file = std::make_shared<const File>(inode_->file.as(opener));
    const bool direct = (info.flags & O_DIRECT) != 0;
    info.fh = ++system_.last_handle;
    const bool unchanged =
        std::exchange(inode_->cached_version, inode_->version) == inode_->version;
    info.keep_cache = unchanged || !system_.options.cache.close_to_open;
    info.noflush =
        (info.flags & O_ACCMODE) == O_RDONLY && system_.mount_options.local_locks().posix;
    if (reply(info) != 0) {
      inode_->cached_version = 0;
      return;
    }
    const std::uint64_t failures = inode_->write_failures();
    system_.files[info.fh] =
        std::make_shared<OpenFile>(OpenFile{std::move(inode_),
                                            file,
                                            info.flags,
                                            failures,
                                            {system_.session, system_.loops, *file, !direct}});
  }

 private:
  FileSystem& system_;
  std::shared_ptr<Inode> inode_;
};

std::uint32_t rights_for(int flags) {
  if ((flags & opened_to_execute) != 0) return right::execute;
  const int mode = flags & O_ACCMODE;
  return (mode != O_WRONLY ? right::read : 0) |
         (mode != O_RDONLY || (flags & O_TRUNC) != 0 ? right::modify : 0);
}

// Only such a file is sure to have no pages in the kernel, which could be locked or out of date.
bool is_first_open(const Inode& inode) noexcept {
  return inode.opens == 1 && inode.cached_version == 0 && !inode.writer;
}

bool is_worth_reading_at_once(const FileSystem& system, const Inode& inode, int flags) noexcept {
  return system.may_store_pages && (flags & O_ACCMODE) == O_RDONLY &&
         (flags & (O_DIRECT | O_TRUNC)) == 0 && inode.attributes.size <= largest_read_at_open &&
         is_first_open(inode);
}

// The kernel then need not ask for the data.
io::Task<> check_and_read(FileSystem& system, Inode& inode, File file, std::uint32_t rights) {
  const auto size = static_cast<std::uint32_t>(inode.attributes.size);
  std::vector<std::byte> data = co_await require_rights_and_read(system, inode, file, rights, size);
  const bool is_whole = !data.empty() && data.size() == inode.attributes.size;
  if (is_whole && is_first_open(inode) && inode.told_version == inode.version &&
      system.notifier.store_pages(inode.number, 0, data)) {
    inode.cached_version = inode.version;
  }
}

// One ACCESS call both checks the rights and refreshes the attributes, as close-to-open demands.
io::Task<> check_and_refresh(FileSystem& system, Inode& inode, File opener, int flags) {
  // A removal that began before this open may take the file away. If it has, the server says ESTALE
  // now, and the kernel looks the name up again.
  const bool must_ask = system.options.cache.close_to_open || !system.removals.empty();
  co_await system.removals.until_ended(system.waiters);
  // Data that is held would hide what another client has written over it since.
  if (must_ask) co_await write_back(system, inode);
  const auto check = !must_ask                                        ? require_cached_rights
                     : is_worth_reading_at_once(system, inode, flags) ? check_and_read
                                                                      : require_rights;
  co_await check(system, inode, inode.file.as(opener), rights_for(flags));
  if (must_ask && inode.locks) co_await confirm_size(system, inode, inode.file.as(opener));
}

// Another client may have renamed the file, as in a log rotation, while the kernel still caches its
// old name. ESTALE makes the kernel look the name up again, and open what it finds.
io::Task<> check_name(const Request& request, File opener) {
  Inode& inode = *request.inode;
  const std::shared_ptr<Inode> directory = request.inodes.find(inode.parent);
  if (!inode.may_have_moved || !directory || !inode.silly_names.empty() ||
      !request.system.options.cache.close_to_open) {
    co_return;
  }
  const std::uint64_t version_at_request = inode.version;
  File found;
  try {
    found = co_await request.session.lookup(directory->file.as(opener), inode.name);
  } catch (const std::system_error& failure) {
    if (client::outcome_is_unknown(failure.code())) throw;
  }
  if (!client::is_same_file(found, inode.file)) throw_if(errno_error(ESTALE));
  if (inode.version == version_at_request) inode.may_have_moved = false;
}

struct Creation {
  File file;
  bool is_new = true;
};

// The kernel found the name absent, but another client may have been quicker.
io::Task<Creation> create_or_find(client::Session& session, File directory, std::string name,
                                  mode_t mode) {
  for (int races = 0; races < most_creation_races; ++races) {
    try {
      File made = co_await session.create(directory, name, mode, client::Prior::absent());
      co_return Creation{std::move(made)};
    } catch (const std::system_error& failure) {
      if (failure.code() != ServerStatus::exists) throw;
    }
    File found = co_await session.find(directory, name);
    if (found && found.type() == FileType::regular) co_return Creation{std::move(found), false};
    if (found) break;
  }
  throw std::system_error(errno_error(ESTALE));  // for the kernel to look again
}

}  // namespace

void finish_closing(FileSystem& system, std::shared_ptr<Inode> inode) {
  if (inode->holds_data() || inode->holds_times() || !inode->silly_names.empty())
    io::detach(settle(system, std::move(inode)));
}

void count_open(FileSystem& system, Inode& inode) noexcept {
  ++inode.opens;
  ++system.opens;
}

void count_close(FileSystem& system, std::shared_ptr<Inode> inode) {
  if (--inode->opens == 0) inode->creator.reset();
  --system.opens;
  finish_closing(system, std::move(inode));
}

io::Task<> open(Request request, fuse_file_info info) {
  const File opener = request.file();
  Opening opening(request.system, request.inode);
  RetriedOpens& retries = request.system.retried_opens;
  const bool is_retry = retries.end(request.caller().pid, request.inode);
  try {
    co_await check_and_refresh(request.system, *request.inode, opener, info.flags);
    if (!is_retry) co_await check_name(request, opener);
  } catch (const std::system_error& failure) {
    if (!is_retry && errno_of(failure.code()) == ESTALE)
      retries.expect(request.caller().pid, request.inode->number);
    throw;
  }
  opening.complete(opener, info, [&](const fuse_file_info& opened) {
    return fuse_reply_open(request.native, &opened);
  });
}

io::Task<> create(Request request, std::string name, mode_t mode, fuse_file_info info) {
  const File directory = request.file();
  const DirectoryChange change(request);
  Creation creation;
  if ((info.flags & O_EXCL) != 0) {
    creation.file = co_await request.session.create_exclusively(directory, name, mode & ALLPERMS);
  } else {
    creation = co_await create_or_find(request.session, directory, name, mode & ALLPERMS);
  }
  const std::shared_ptr<Inode> inode =
      request.inodes.adopt(creation.file, request.generation_at_request);
  Opening opening(request.system, inode);
  if (creation.is_new) {
    inode->creator = request.caller().uid;
  } else {
    co_await check_and_refresh(request.system, *inode, directory, info.flags);
    const client::AttributeChange empty{.size = 0};
    if ((info.flags & O_TRUNC) != 0)
      co_await change_attributes(request.system, *inode, inode->file.as(directory), empty);
  }
  const fuse_entry_param entry =
      request.inodes.entry_of(*request.inode, name, inode, request.generation_at_request);
  opening.complete(directory, info, [&](const fuse_file_info& opened) {
    const int failure = fuse_reply_create(request.native, &entry, &opened);
    if (failure != 0) request.inodes.forget(inode->number, 1);
    return failure;
  });
}

io::Task<> release(Request request, std::uint64_t handle) {
  // First, since it asks whether the file may have been mapped through this handle.
  if (request.inode->locks) release_locks_through(request.system, request.inode, handle);
  request.system.files.erase(handle);
  count_close(request.system, request.inode);
  request.reply_done();
  co_return;
}

}  // namespace keyhole::fuse
