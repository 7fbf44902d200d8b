#include <unistd.h>

#include "keyhole/client/fuse/operations.hpp"

namespace keyhole::fuse {
namespace {

constexpr int settable_fields = FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID |
                                FUSE_SET_ATTR_SIZE | FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME;

client::TimeChange new_time(const timespec& time, bool given, bool now) {
  if (now) return {NewTime::How::server_time};
  if (!given) return {};
  return {NewTime::How::client_time, {time.tv_sec, static_cast<std::uint32_t>(time.tv_nsec)}};
}

client::AttributeChange new_attributes(const struct stat& wanted, int fields) {
  const auto has = [&](int field) { return (fields & field) != 0; };
  client::AttributeChange attributes{
      .accessed = new_time(wanted.st_atim, has(FUSE_SET_ATTR_ATIME), has(FUSE_SET_ATTR_ATIME_NOW)),
      .modified = new_time(wanted.st_mtim, has(FUSE_SET_ATTR_MTIME), has(FUSE_SET_ATTR_MTIME_NOW))};
  if (has(FUSE_SET_ATTR_MODE)) attributes.mode = wanted.st_mode & ALLPERMS;
  if (has(FUSE_SET_ATTR_UID)) attributes.uid = wanted.st_uid;
  if (has(FUSE_SET_ATTR_GID)) attributes.gid = wanted.st_gid;
  if (has(FUSE_SET_ATTR_SIZE)) attributes.size = wanted.st_size;
  return attributes;
}

std::uint32_t right_to_enter(const Inode& inode) noexcept {
  return inode.is_directory() ? right::lookup : right::execute;
}

}  // namespace

io::Task<> refresh(FileSystem& system, Inode& inode, File file) {
  co_await send_held(system, inode);
  const AttributeGeneration generation_at_request = system.inodes.now();
  const FileInfo attributes = co_await system.session.info(file);
  system.inodes.update(inode, attributes, generation_at_request);
}

io::Task<> require_rights(FileSystem& system, Inode& inode, File file, std::uint32_t rights) {
  co_await require_rights_and_read(system, inode, std::move(file), rights, 0);
}

io::Task<std::vector<std::byte>> require_rights_and_read(FileSystem& system, Inode& inode,
                                                         File file, std::uint32_t rights,
                                                         std::uint32_t size) {
  co_await send_held(system, inode);
  const AttributeGeneration generation_at_request = system.inodes.now();
  const std::uint32_t asked = right::read | right::modify | right_to_enter(inode);
  client::Rights found = co_await system.session.rights(file, asked, size);
  if (system.inodes.update(inode, found.info, generation_at_request)) {
    inode.rights.add(file, asked, found.granted, system.inodes.expiry_of(inode));
  } else {
    found.head.clear();
  }
  // A needless notice would make the kernel ignore the answer to another program's GETATTR.
  if (inode.told_version != inode.version && inode.told_version >= inode.dropped_version) {
    inode.dropped_version = inode.version;
    system.notifier.drop_attributes(inode.number);
  }
  if ((found.granted & rights) != rights) throw_if(errno_error(EACCES));
  co_return std::move(found.head);
}

io::Task<> require_cached_rights(FileSystem& system, Inode& inode, File file,
                                 std::uint32_t rights) {
  const std::optional<bool> allowed =
      inode.rights.allows(file, rights, system.session.loop().now());
  if (!allowed) co_return co_await require_rights(system, inode, std::move(file), rights);
  if (!*allowed) throw_if(errno_error(EACCES));
}

io::Task<> get_attributes(Request request, std::optional<std::uint64_t> handle) {
  request.limit_revalidation();
  try {
    co_await refresh(request.system, *request.inode, request.file(handle));
  } catch (const std::system_error& failure) {
    if (!request.falls_back_on_cache(failure.code())) throw;
  }
  request.reply_attributes();
}

io::Task<> set_attributes(Request request, std::optional<std::uint64_t> handle, struct stat wanted,
                          int fields) {
  Inode& inode = *request.inode;
  if ((fields & settable_fields) == 0) {
    // The kernel is about to write to a set-ID file, whose bits the server will then clear.
    request.inodes.note_change(inode);
    co_return request.reply_attributes();
  }
  const File file = request.file(handle);
  // A server lets an owner truncate a file whatever its mode, so truncate(2) must check first.
  if (!handle && (fields & FUSE_SET_ATTR_SIZE) != 0 && (inode.attributes.mode & S_IWUSR) == 0)
    co_await require_rights(request.system, inode, file, right::modify);
  const client::AttributeChange change = new_attributes(wanted, fields);
  if (!try_to_hold(request, change))
    co_await change_attributes(request.system, inode, file, change);
  request.reply_attributes();
}

io::Task<> check_access(Request request, int mask) {
  const std::uint32_t wanted = ((mask & R_OK) != 0 ? right::read : 0) |
                               ((mask & W_OK) != 0 ? right::modify : 0) |
                               ((mask & X_OK) != 0 ? right_to_enter(*request.inode) : 0);
  co_await require_cached_rights(request.system, *request.inode, request.file(), wanted);
  request.reply_done();
}

io::Task<> file_system_status(Request request) {
  constexpr std::uint64_t block = 4 * KiB;
  // Wait for removals and notices, so that the space of a file that was just closed counts as free,
  // and every earlier chmod and rename is in force for all users.
  FileSystem& system = request.system;
  const Notifier::Ticket ticket = system.notifier.latest();
  co_await system.removals.until_ended(system.waiters);
  co_await system.notifier.until_delivered(ticket);
  const FileSystemUsage usage = co_await request.session.usage(request.file());
  const struct statvfs status{.f_bsize = block,
                              .f_frsize = block,
                              .f_blocks = usage.total_bytes / block,
                              .f_bfree = usage.free_bytes / block,
                              .f_bavail = usage.available_bytes / block,
                              .f_files = usage.total_files,
                              .f_ffree = usage.free_files,
                              .f_favail = usage.available_files,
                              .f_namemax = request.system.mount_options.max_name};
  fuse_reply_statfs(request.native, &status);
}

}  // namespace keyhole::fuse
