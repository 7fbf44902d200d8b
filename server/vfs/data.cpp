#include "keyhole/server/vfs/data.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include "keyhole/server/vfs/fs_error.hpp"

namespace keyhole::server {
namespace {

// Such a file is written as the caller, since a write by root would not clear these bits.
bool has_set_id_bits(const struct stat& status) noexcept {
  return (status.st_mode & (S_ISUID | S_ISGID)) != 0;
}

// As pwrite().
ssize_t write_at(const OpenFile& file, std::uint64_t offset,
                 std::span<const std::byte> data) noexcept {
  if (offset <= INT64_MAX - data.size())
    return ::pwrite(file.descriptor.get(), data.data(), data.size(), static_cast<off_t>(offset));
  errno = EFBIG;
  return -1;
}

std::optional<std::size_t> unless_failed(ssize_t result) noexcept {
  return result < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(result));
}

}  // namespace

std::size_t read_data(const OpenFile& file, std::uint64_t offset, Extent room) {
  std::size_t size = 0;
  while (size < room.size()) {
    const ssize_t more = check(::pread(file.descriptor.get(), &room[size], room.size() - size,
                                       static_cast<off_t>(offset + size)));
    if (more == 0) break;
    size += static_cast<std::size_t>(more);
  }
  return size;
}

std::optional<std::size_t> read_cached(const OpenFile& file, std::uint64_t offset,
                                       Extent room) noexcept {
  const iovec target{room.data(), room.size()};
  // tmpfs refuses RWF_NOWAIT, and has no need of it.
  return unless_failed(::preadv2(file.descriptor.get(), &target, 1, static_cast<off_t>(offset),
                                 file.volume.tree.file_system().in_memory ? 0 : RWF_NOWAIT));
}

std::size_t write_data(const OpenFile& file, std::uint64_t offset, std::span<const std::byte> data,
                       std::optional<SyncScope> sync, Wcc& wcc) {
  // The Watch comes before the write, so that it hears of any sync that fails after the write.
  std::optional<Syncer::Watch> watch;
  if (sync) watch.emplace(file.volume.syncer, file.id);
  ssize_t count = 0;
  {
    const WccRecorder recorder(file.volume.wcc_races, file.id, file.descriptor.get(), wcc);
    std::optional<Credentials::Impersonation> as_caller;
    if (has_set_id_bits(recorder.before())) as_caller.emplace(file.caller);
    count = check(write_at(file, offset, data));
  }
  if (sync) watch->sync(file.descriptor.get(), *sync);
  return static_cast<std::size_t>(count);
}

std::optional<std::size_t> write_as_server(const OpenFile& file, const struct stat& status,
                                           std::uint64_t offset,
                                           std::span<const std::byte> data) noexcept {
  if (!file.caller.may_change_export() || !file.allowed_with(status) || has_set_id_bits(status))
    return std::nullopt;
  return unless_failed(write_at(file, offset, data));
}

void commit_data(const OpenFile& file, Wcc& wcc) {
  Syncer::Watch(file.volume.syncer, file.id).sync(file.descriptor.get(), SyncScope::file);
  const WccRecorder unchanged(file.volume.wcc_races, file.id, file.descriptor.get(), wcc);
}

}  // namespace keyhole::server
