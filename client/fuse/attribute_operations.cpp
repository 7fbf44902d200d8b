#include <unistd.h>

#include <climits>

#include "keyhole/client/fuse/operations.hpp"

namespace keyhole::fuse {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view statistics_name = "user.keyhole.stats";
constexpr std::string_view strategy_name = "user.keyhole.registration";

nfs3::NewTime new_time(const timespec& time, bool given, bool now) {
  if (now) return {nfs3::NewTime::How::server_time};
  return given ? nfs3::NewTime::at(time.tv_sec, time.tv_nsec) : nfs3::NewTime{};
}

nfs3::NewAttributes new_attributes(const struct stat& wanted, int fields) {
  const auto has = [&](int field) { return (fields & field) != 0; };
  nfs3::NewAttributes attributes{
      .accessed = new_time(wanted.st_atim, has(FUSE_SET_ATTR_ATIME), has(FUSE_SET_ATTR_ATIME_NOW)),
      .modified = new_time(wanted.st_mtim, has(FUSE_SET_ATTR_MTIME), has(FUSE_SET_ATTR_MTIME_NOW))};
  if (has(FUSE_SET_ATTR_MODE)) attributes.mode = wanted.st_mode & ALLPERMS;
  if (has(FUSE_SET_ATTR_UID)) attributes.uid = wanted.st_uid;
  if (has(FUSE_SET_ATTR_GID)) attributes.gid = wanted.st_gid;
  if (has(FUSE_SET_ATTR_SIZE)) attributes.size = wanted.st_size;
  return attributes;
}

bool is_root(const Request& request) { return request.inode->number == FUSE_ROOT_ID; }

// `room` is 0 when the caller asks only for the size.
void reply_value(const Request& request, std::string_view value, std::size_t room) {
  if (room != 0 && room < value.size()) throw_if(errno_error(ERANGE));
  room == 0 ? fuse_reply_xattr(request.native, value.size())
            : fuse_reply_buf(request.native, value.data(), value.size());
}

}  // namespace

void Request::reply_attributes() const {
  const fuse_entry_param entry = inodes.entry_of(*inode);
  fuse_reply_attr(native, &entry.attr, entry.attr_timeout);
}

io::Task<> get_attributes(Request request) {
  co_await write_back(*request.inode);
  const Moment asked_at = request.inodes.now();
  const nfs3::Attributes attributes = co_await request.session.stat(request.file);
  request.inodes.update(*request.inode, attributes, asked_at);
  request.reply_attributes();
}

// Data goes first: sent again after a restart, it would undo a truncation or move the times.
io::Task<> set_attributes(Request request, struct stat wanted, int fields) {
  co_await write_back(*request.inode);
  const nfs3::Attributes attributes =
      co_await request.session.set_attributes(request.file, new_attributes(wanted, fields));
  request.inodes.note_change(*request.inode);
  request.inodes.update(*request.inode, attributes, request.inodes.now());
  if ((fields & FUSE_SET_ATTR_SIZE) != 0) request.inode->attributes.size = attributes.size;
  request.reply_attributes();
}

io::Task<> check_access(Request request, int mask) {
  const std::uint32_t to_enter =
      request.inode->is_directory() ? nfs3::right::lookup : nfs3::right::execute;
  const std::uint32_t wanted = ((mask & R_OK) != 0 ? nfs3::right::read : 0) |
                               ((mask & W_OK) != 0 ? nfs3::right::modify : 0) |
                               ((mask & X_OK) != 0 ? to_enter : 0);
  const Permissions granted = co_await request.session.access(request.file, wanted);
  fuse_reply_err(request.native, (granted.rights & wanted) == wanted ? 0 : EACCES);
}

io::Task<> file_system_status(Request request) {
  constexpr std::uint64_t block = 4 * KiB;
  const FileSystemUsage usage = co_await request.session.usage(request.file);
  const struct statvfs status{.f_bsize = block,
                              .f_frsize = block,
                              .f_blocks = usage.total_bytes / block,
                              .f_bfree = usage.free_bytes / block,
                              .f_bavail = usage.available_bytes / block,
                              .f_files = usage.total_files,
                              .f_ffree = usage.free_files,
                              .f_favail = usage.available_files,
                              .f_namemax = NAME_MAX};
  fuse_reply_statfs(request.native, &status);
}

// The kernel asks before every write whether the file has capabilities, so a miss does not throw.
io::Task<> get_extended(Request request, std::string name, std::size_t room) {
  const auto connection = is_root(request) ? request.session.statistics().connection : std::nullopt;
  if (connection && name == statistics_name) {
    // The counters may grow between the caller's asking for the size and for the value.
    constexpr std::size_t growth = 1024;
    reply_value(request, request.system.statistics() + std::string(room == 0 ? growth : 0, ' '),
                room);
  } else if (connection && connection->rdma && name == strategy_name) {
    reply_value(request, connection->rdma->strategy, room);
  } else {
    fuse_reply_err(request.native, name.starts_with("system.") ? EOPNOTSUPP : ENODATA);
  }
  co_return;
}

// They are not listed, or `cp -a` and `rsync -X` would copy them.
io::Task<> list_extended(Request request, std::size_t room) {
  reply_value(request, ""sv, room);
  co_return;
}

io::Task<> set_extended(Request request, std::string name, std::string value) {
  if (!is_root(request) || name != strategy_name) throw_if(errno_error(EOPNOTSUPP));
  if (fuse_req_ctx(request.native)->uid != ::geteuid()) throw_if(errno_error(EPERM));
  co_await request.session.switch_strategy(value.substr(0, value.find_first_of("\n\0"sv)));
  request.reply_done();
}

}  // namespace keyhole::fuse
