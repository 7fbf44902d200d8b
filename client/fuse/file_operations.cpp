// Reading and writing. A write that fails in the background is reported as by Linux: once to each
// open file, by its next write or fsync, and until then by its close too.

#include <fcntl.h>

#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/client/fuse/operations.hpp"

namespace keyhole::fuse {
namespace {

// How long an exiting program waits for a server that answers nothing.
constexpr Duration exit_patience = std::chrono::seconds(2);

// Copying this much to the kernel takes longer than passing it to another thread.
constexpr std::size_t least_to_reply_elsewhere = 64 * KiB;

io::Task<> reply_data(fuse_req_t request, const client::ReadAhead::Data& data) {
  fuse_reply_iov(request, data.pieces.data(), static_cast<int>(data.pieces.size()));
  co_return;
}

bool has_unreported_error(const OpenFile& open) noexcept {
  return open.known_failures != open.inode->write_failures();
}

bool is_unanswered(client::Session& session, const Inode& inode) {
  return session.loop().now() - inode.writer->waiting_since() >= exit_patience;
}

// The kernel appends at its cached size, however stale, so such a write is moved to the real end.
// An offset below any size that the kernel may have is the program's own, by RWF_NOAPPEND.
std::uint64_t place_append(Inode& inode, std::uint64_t offset) noexcept {
  if (offset == inode.attributes.size) inode.least_stale_size.reset();
  const bool misplaced = inode.least_stale_size && offset >= *inode.least_stale_size;
  return misplaced ? inode.attributes.size : offset;
}

void require_locks_held(const Request& request, std::uint64_t handle) {
  if (request.inode->locks && request.file(handle).has_lost_locks())
    throw_if(make_error(Errc::state_lost));
}

[[noreturn]] void report_failure(OpenFile& open) {
  Inode& inode = *open.inode;
  open.known_failures = inode.reported_failures = inode.write_failures();
  throw std::system_error(inode.writer->last_failure());
}

}  // namespace

io::Task<> read(Request request, std::uint64_t handle, std::uint64_t offset, std::size_t size) {
  const std::shared_ptr<OpenFile> open = request.system.files.at(handle);
  Inode& inode = *request.inode;
  // The kernel keeps the pages locked during a read, so an unmount must be able to cancel it.
  request.running.ends_with_mount = true;
  io::Task<client::ReadAhead::Data> reading =
      inode.holds_data()
          ? open->reader.read_under(inode.writer->overlay(offset, size), offset, size)
          : open->reader.read(offset, size, {inode.version, inode.attributes.size});
  const client::ReadAhead::Data data = co_await std::move(reading);
  require_locks_held(request, handle);
  io::Task<> reply = reply_data(request.native, data);
  if (size >= least_to_reply_elsewhere && request.system.mount_options.threads > 1) {
    request.running.ignore_interrupts();
    reply = request.system.loops.next().run(std::move(reply));
  }
  co_await std::move(reply);
}

io::Task<> write(Request request, fuse_file_info info, std::uint64_t offset,
                 client::WriteData data) {
  FileSystem& system = request.system;
  const std::shared_ptr<OpenFile> open = system.files.at(info.fh);
  Inode& inode = *request.inode;
  // The write-back of an mmap's pages has no program to report an error to, or to keep waiting.
  const bool by_program = info.writepage == 0;
  const bool direct = by_program && (info.flags & O_DIRECT) != 0;
  if (by_program && has_unreported_error(*open)) report_failure(*open);

  if (by_program) require_locks_held(request, info.fh);
  const std::size_t size = data.bytes.size();
  std::vector<std::byte> copy;
  const auto keep_data = [&] {
    if (data.keeper || !copy.empty()) return;
    copy.assign(data.bytes.begin(), data.bytes.end());
    data.bytes = copy;
  };
  if (inode.holds_times()) {
    keep_data();
    co_await write_back(system, inode);
  }
  std::optional<UnderWay::Entry> appending;
  const std::uint64_t kernels_offset = offset;
  if (by_program && (info.flags & O_APPEND) != 0) {
    if (direct || request.inodes.has_expired(inode)) {
      keep_data();
      // The pieces of a large direct write come all at once, and must stay in their order.
      appending.emplace(inode.appends);
      const bool leads = appending->is_first();
      co_await appending->until_first(system.waiters);
      if (leads) {
        co_await write_back(system, inode);  // held data would hide another client's truncation
        co_await refresh(system, inode, *open->file);
      }
    }
    offset = place_append(inode, offset);
  }

  inode.attributes.size = std::max(inode.attributes.size, offset + size);
  request.inodes.note_change(inode);
  appending.reset();
  if (offset != kernels_offset) {
    inode.unconfirmed_size = inode.attributes.size;
    system.notifier.drop_pages(inode.number);
  } else if (inode.unconfirmed_size <= offset + size) {
    inode.unconfirmed_size.reset();
  }
  // An exiting program waits for its mmap's write-back, and no signal can interrupt that wait.
  if (!by_program) {
    request.running.give_up_when([&] {
      const client::WriteBudget& budget = request.session.resources().write_budget;
      return is_unanswered(request.session, inode) && budget.held < 2 * budget.limit;
    });
  }
  try {
    const auto thread = by_program ? std::optional(request.caller().pid) : std::nullopt;
    io::Task<> taking = writer_of(system, request.inode)
                            .write(open->under_locks(info.fh, thread), offset, std::move(data));
    co_await std::move(taking);
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): EINTR would say it took no data
  }
  if (direct || (by_program && !system.options.cache.write_behind)) {
    co_await write_back(system, inode);
    if (has_unreported_error(*open)) report_failure(*open);
  }
  fuse_reply_write(request.native, size);
}

// FLUSH comes at the close of any duplicate of the descriptor, perhaps by a program that ignores
// errors. So it reports a write error without clearing it. It is also all that tells of the end
// of a process's fcntl() locks.
io::Task<> flush(Request request, std::uint64_t handle, LockerId closer) {
  const std::shared_ptr<OpenFile> open = request.system.files.at(handle);
  Inode& inode = *request.inode;
  // Not even SIGKILL reaches a program that has begun to exit.
  const bool writes = (open->flags & O_ACCMODE) != O_RDONLY;
  const bool has_locks = inode.locks && inode.locks->find(closer);
  if (has_locks || (writes && (inode.holds_data() || inode.holds_times()))) {
    request.running.give_up_when([&, start = request.session.loop().now()] {
      const bool is_stuck = inode.holds_data()
                                ? is_unanswered(request.session, inode)
                                : request.session.loop().now() - start >= exit_patience;
      return is_stuck && is_exiting(request.caller().pid);
    });
  }
  try {
    if (has_locks) co_await release_locks_of(request.system, request.inode, closer);
    if (writes) co_await write_back(request.system, inode);
  } catch (const std::system_error&) {
    if (!request.running.gave_up()) throw;
    if (inode.holds_data() || inode.holds_times())
      request.system.log(inode, "its writer has exited, and its data still waits for the server");
  }
  if (writes && has_unreported_error(*open)) throw_if(inode.writer->last_failure());
  request.reply_done();
}

// fsync also reports a write error from before the open, if nobody has been told of it.
io::Task<> sync(Request request, std::uint64_t handle) {
  const std::shared_ptr<OpenFile> open = request.system.files.at(handle);
  Inode& inode = *request.inode;
  co_await write_back(request.system, inode);
  if (has_unreported_error(*open) || inode.reported_failures != inode.write_failures())
    report_failure(*open);
  require_locks_held(request, handle);
  request.reply_done();
}

}  // namespace keyhole::fuse
