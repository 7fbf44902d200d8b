// What an inode holds back from the server: written data, and new times that must follow it. tar,
// cp -p and rsync set a new file's times, owner and mode in turn, and one SETATTR then does for
// all.

#include "keyhole/client/fuse/operations.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"

namespace keyhole::fuse {
namespace {

bool is_set(const client::TimeChange& time) noexcept { return time.how != NewTime::How::keep; }

client::AttributeChange with_times_of(const client::AttributeChange& earlier,
                                      client::AttributeChange later) noexcept {
  if (!is_set(later.accessed)) later.accessed = earlier.accessed;
  if (!is_set(later.modified)) later.modified = earlier.modified;
  return later;
}

// Data is committed first: resent after a restart, it would undo a truncation or move mtime. If the
// call fails, the times stay held.
io::Task<> set_after_data(FileSystem& system, Inode& inode, File file,
                          client::AttributeChange wanted) {
  std::optional<UnderWay::Entry> change;
  if (inode.holds_times()) {
    change.emplace(inode.time_changes);
    co_await change->until_first(system.waiters);
  }
  if (inode.holds_data()) co_await inode.writer->flush();
  const std::optional<client::AttributeChange> held = change ? inode.held_times : std::nullopt;
  const AttributeGeneration generation_at_request = system.inodes.now();
  const FileInfo attributes =
      co_await system.session.change_attributes(file, held ? with_times_of(*held, wanted) : wanted);
  if (held) inode.held_times.reset();
  change.reset();
  if (wanted.uid) inode.creator.reset();
  system.inodes.note_change(inode);
  if (wanted.size) {
    inode.attributes.size = attributes.size;
    inode.unconfirmed_size.reset();
  }
  if (wanted.size == 0) inode.reported_failures = inode.write_failures();  // the lost data is moot
  // A lock that was granted meanwhile must not be given a size from before that.
  if (wanted.size || generation_at_request >= inode.doubted_at)
    system.inodes.update(inode, attributes, system.inodes.now());
}

io::Task<> set_held_times(FileSystem& system, Inode& inode) {
  co_await inode.time_changes.until_ended(system.waiters);
  if (!inode.held_times) co_return;
  try {
    const client::AttributeChange nothing_more;
    co_await set_after_data(system, inode, inode.held_by, nothing_more);
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::operation_canceled) throw;
    inode.held_times.reset();
    inode.writer->add_failure(failure.code());
    system.log(inode, "its times could not be set: " + failure.code().message());
  }
}

// For a file that stays open after its data has become stable.
io::Task<> follow_with_times(FileSystem& system, std::shared_ptr<Inode> inode) {
  const UnderWay::Entry closing(system.closings);
  try {
    co_await set_held_times(system, *inode);
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the mount is ending
  }
}

void on_progress(FileSystem& system, const std::shared_ptr<Inode>& inode, std::error_code failure) {
  system.inodes.note_change(*inode);
  if (inode->held_times && inode->time_changes.empty() && !inode->holds_data())
    io::detach(follow_with_times(system, inode));
  if (!failure) return;
  system.log(*inode, "written data is lost: " + failure.message());
  system.inodes.keep_for_its_error(inode);
  // The kernel's cached pages and size still show data that the server never got.
  inode->age.expire();
  system.notifier.drop_pages(inode->number);
}

}  // namespace

client::WriteBehind& writer_of(FileSystem& system, const std::shared_ptr<Inode>& inode) {
  if (inode->writer) return *inode->writer;
  inode->writer = std::make_shared<client::WriteBehind>(
      system.session,
      [&system, weak = std::weak_ptr(inode)](std::error_code failure) {
        if (const auto written = weak.lock()) on_progress(system, written, failure);
      },
      &system.loops.for_file(inode->number));
  return *inode->writer;
}

io::Task<> send_held(FileSystem& system, Inode& inode) {
  if (inode.holds_times()) co_await set_held_times(system, inode);
  if (inode.holds_data()) co_await inode.writer->send_all();
}

io::Task<> write_back(FileSystem& system, Inode& inode) {
  if (inode.holds_times()) co_await set_held_times(system, inode);
  if (inode.holds_data()) co_await inode.writer->flush();
}

// An owner may always set the times, and a chown that changes nothing only moves ctime, as the held
// data is about to.
bool try_to_hold(const Request& request, const client::AttributeChange& wanted) {
  Inode& inode = *request.inode;
  FileInfo& known = inode.attributes;
  if (!inode.creator || inode.creator != request.caller().uid || !inode.holds_data() ||
      !inode.time_changes.empty() || wanted.mode || wanted.size ||
      wanted.uid.value_or(known.uid) != known.uid || wanted.gid.value_or(known.gid) != known.gid ||
      (known.mode & (S_ISUID | S_ISGID)) != 0 || wanted.accessed.how == NewTime::How::server_time ||
      wanted.modified.how == NewTime::How::server_time) {
    return false;
  }
  if (is_set(wanted.accessed)) known.accessed = wanted.accessed.time;
  if (is_set(wanted.modified)) known.modified = wanted.modified.time;
  if (is_set(wanted.accessed) || is_set(wanted.modified)) {
    inode.held_times = with_times_of(inode.held_times.value_or(client::AttributeChange()),
                                     {.accessed = wanted.accessed, .modified = wanted.modified});
    inode.held_by = request.file();
  }
  request.inodes.note_change(inode);
  return true;
}

io::Task<> change_attributes(FileSystem& system, Inode& inode, File file,
                             client::AttributeChange wanted) {
  // A truncation sets mtime itself, and another user may have no right to set the times.
  const bool can_join =
      !wanted.size && std::ranges::equal(client::Session::credential_of(file),
                                         client::Session::credential_of(inode.held_by));
  if (inode.holds_times() && !can_join) co_await set_held_times(system, inode);
  co_await set_after_data(system, inode, std::move(file), wanted);
}

}  // namespace keyhole::fuse
