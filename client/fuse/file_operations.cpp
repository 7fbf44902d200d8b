#include <fcntl.h>

#include "keyhole/client/commons.hpp"
#include "keyhole/client/fuse/operations.hpp"
#include "keyhole/rpcrdma/io/detach.hpp"

namespace keyhole::fuse {
namespace {

constexpr int opened_to_execute = 040;  // the kernel's __FMODE_EXEC

io::Task<> finish_closing(FileSystem& system, std::shared_ptr<Inode> inode) {
  try {
    co_await write_back(*inode);        // of a mapping, which can outlast the close
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the mount is ending
  }
  co_await remove_refuge(system, inode);
  --system.closing;
  system.session.commons().waiters.notify();
}

void close(FileSystem& system, std::shared_ptr<Inode> inode) {
  --inode->opens;
  --system.opens;
  ++system.closing;
  io::detach(finish_closing(system, std::move(inode)));
}

// An open counts from its start, so that the file is not removed from under it.
class Opening : NonMovable {
 public:
  Opening(FileSystem& system, std::shared_ptr<Inode> inode)
      : system_(system), inode_(std::move(inode)) {
    ++inode_->opens;
    ++system_.opens;
  }
  ~Opening() {
    if (inode_) close(system_, std::move(inode_));
  }

  /// `reply` gives the kernel `info`, and returns 0 if it was still waiting.
  template <class Reply>
  void complete(const File& caller, fuse_file_info info, const Reply& reply) {
    const File file = inode_->file.as(caller);
    const bool direct = (info.flags & O_DIRECT) != 0;
    info.fh = ++system_.last_handle;
    const bool unchanged =
        std::exchange(inode_->cached_version, inode_->version) == inode_->version;
    info.keep_cache = unchanged || !system_.options.cache.close_to_open;
    info.noflush = (info.flags & O_ACCMODE) == O_RDONLY;
    if (reply(info) != 0) return;
    const std::uint64_t failures = inode_->writer ? inode_->writer->failures() : 0;
    system_.files[info.fh] = std::make_shared<OpenFile>(
        OpenFile{std::move(inode_), file, info.flags, failures, {system_.session, file, !direct}});
  }

 private:
  FileSystem& system_;
  std::shared_ptr<Inode> inode_;
};

std::uint32_t rights_for(int flags) {
  if ((flags & opened_to_execute) != 0) return nfs3::right::execute;
  const int mode = flags & O_ACCMODE;
  return (mode != O_WRONLY ? nfs3::right::read : 0) | (mode != O_RDONLY ? nfs3::right::modify : 0);
}

// One call both checks the rights and brings the attributes up to date, as close-to-open demands.
io::Task<> check_and_refresh(const Request& request, Inode& inode, int flags) {
  // A removal that began before this open may take the file away. If it has, the server says ESTALE
  // now, and the kernel looks the name up again.
  const auto& removals = request.system.removals;
  const std::uint64_t last_before = request.system.last_handle;
  co_await request.session.commons().waiters.until(
      [&] { return removals.empty() || *removals.begin() > last_before; });
  co_await write_back(inode);
  const Moment asked_at = request.inodes.now();
  const std::uint32_t wanted = rights_for(flags);
  const Permissions granted = co_await request.session.access(inode.file.as(request.file), wanted);
  request.inodes.update(inode, granted.attributes, asked_at);
  if ((granted.rights & wanted) != wanted) throw_if(errno_error(EACCES));
}

// Once data has been lost, every later write, sync and close of that open file says so.
void require_nothing_lost(const OpenFile& open) {
  const auto& writer = open.inode->writer;
  if (writer && writer->failures() != open.failures_before) throw_if(writer->last_failure());
}

}  // namespace

io::Task<> write_back(Inode& inode) {
  if (!inode.has_unwritten_data()) co_return;
  const std::shared_ptr<client::WriteBehind> writer = inode.writer;
  co_await writer->flush();
}

io::Task<> open(Request request, fuse_file_info info) {
  Inode& inode = *request.inode;
  Opening opening(request.system, request.inode);
  const std::uint64_t version = inode.version;

  co_await check_and_refresh(request, inode, info.flags);

  // The kernel appends at the size that it has, however old. ESTALE has it look the file up and try
  // once more.
  const pid_t caller = fuse_req_ctx(request.native)->pid;
  if (std::exchange(inode.last_sent_back, 0) != caller && (info.flags & O_APPEND) != 0 &&
      inode.attributes.size != inode.kernel_size) {
    inode.last_sent_back = caller;
    throw_if(errno_error(ESTALE));
  }
  if (inode.version != version)
    fuse_lowlevel_notify_inval_inode(request.system.kernel, inode.number, -1, 0);
  opening.complete(request.file, info, [&](const fuse_file_info& opened) {
    return fuse_reply_open(request.native, &opened);
  });
}

io::Task<> create(Request request, std::string name, mode_t mode, fuse_file_info info) {
  const bool exclusive = (info.flags & O_EXCL) != 0;
  File file;
  try {
    io::Task<File> making =
        exclusive ? request.session.create_exclusively(request.file, name, mode & ALLPERMS)
                  : request.session.create(request.file, name, mode & ALLPERMS);
    file = co_await std::move(making);
  } catch (const std::system_error& failure) {
    if (exclusive || failure.code() != nfs3::Status::exists) throw;
    // Another client was quicker. This has the kernel look again, and open what it finds.
    throw_if(errno_error(ESTALE));
  }
  request.inodes.note_change(*request.inode);
  const std::shared_ptr<Inode> inode = request.inodes.look_up(file.as(File()), request.asked_at);
  const fuse_entry_param entry = request.inodes.entry_of(*inode);
  Opening(request.system, inode).complete(request.file, info, [&](const fuse_file_info& opened) {
    const int failure = fuse_reply_create(request.native, &entry, &opened);
    if (failure != 0) request.inodes.forget(inode->number, 1);
    return failure;
  });
}

io::Task<> read(Request request, std::uint64_t handle, std::uint64_t offset, std::size_t size) {
  const std::shared_ptr<OpenFile> open = request.system.files.at(handle);
  Inode& inode = *request.inode;
  co_await write_back(inode);
  const ReadAhead::State state{inode.version, inode.attributes.size};
  const ReadAhead::Data data = co_await open->reader.read(offset, size, state);
  fuse_reply_iov(request.native, data.pieces.data(), static_cast<int>(data.pieces.size()));
}

io::Task<> write(Request request, fuse_file_info info, std::uint64_t offset,
                 std::span<const std::byte> data) {
  const std::shared_ptr<OpenFile> open = request.system.files.at(info.fh);
  Inode& inode = *request.inode;
  require_nothing_lost(*open);
  if (!inode.writer) {
    const auto on_settled = [&inodes = request.inodes, weak = std::weak_ptr(request.inode)] {
      if (const auto written = weak.lock()) inodes.note_change(*written);
    };
    inode.writer = std::make_shared<client::WriteBehind>(request.session, on_settled);
  }
  inode.kernel_size = std::max(inode.kernel_size, offset + data.size());
  inode.attributes.size = std::max(inode.attributes.size, offset + data.size());
  request.inodes.note_change(inode);
  co_await inode.writer->write(open->file, offset, data);
  if ((info.flags & O_DIRECT) != 0 || !request.system.options.cache.write_behind) {
    co_await write_back(inode);
    require_nothing_lost(*open);
  }
  fuse_reply_write(request.native, data.size());
}

io::Task<> sync(Request request, std::uint64_t handle) {
  const std::shared_ptr<OpenFile> open = request.system.files.at(handle);
  co_await write_back(*request.inode);
  require_nothing_lost(*open);
  request.reply_done();
}

io::Task<> release(Request request, std::uint64_t handle) {
  request.system.files.erase(handle);
  close(request.system, request.inode);
  request.reply_done();
  co_return;
}

}  // namespace keyhole::fuse
