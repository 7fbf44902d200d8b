#include "keyhole/client/fuse/inodes.hpp"

#include <sys/sysmacros.h>

#include <algorithm>

#include "keyhole/client/local_types.hpp"

namespace keyhole::fuse {
struct stat to_stat(const nfs3::Attributes& attributes) noexcept {
  struct stat status{};
  status.st_ino = attributes.file_id;
  status.st_mode = client::mode_of(attributes);
  status.st_nlink = attributes.links;
  status.st_uid = attributes.uid;
  status.st_gid = attributes.gid;
  status.st_rdev = makedev(attributes.device_major, attributes.device_minor);
  status.st_size = static_cast<off_t>(attributes.size);
  status.st_blksize = MiB;  // what programs take for the best size of a read
  status.st_blocks = static_cast<blkcnt_t>((attributes.used + S_BLKSIZE - 1) / S_BLKSIZE);
  status.st_atim = {attributes.accessed.seconds, attributes.accessed.nanoseconds};
  status.st_mtim = {attributes.modified.seconds, attributes.modified.nanoseconds};
  status.st_ctim = {attributes.changed.seconds, attributes.changed.nanoseconds};
  return status;
}

std::size_t Inodes::HandleHash::operator()(const nfs3::FileHandle& handle) const noexcept {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(handle.bytes().data()), handle.bytes().size()});
}

Inodes::Inodes(const File& root, const CacheOptions& options, Clock& clock)
    : options_(options), clock_(clock) {
  add(root);
}

std::shared_ptr<Inode> Inodes::find(const File& file) const {
  const auto found = by_handle_.find(file.handle());
  return found != by_handle_.end() ? at(found->second) : nullptr;
}

std::shared_ptr<Inode> Inodes::look_up(const File& file, Moment asked_at) {
  std::shared_ptr<Inode> inode = find(file);
  if (inode) update(*inode, file.attributes(), asked_at);
  if (!inode) inode = add(file);
  ++inode->lookups;
  return inode;
}

std::shared_ptr<Inode> Inodes::add(const File& file) {
  auto inode = std::make_shared<Inode>(next_number_++, file);
  inode->unchanged_since = clock_.now();
  by_handle_[file.handle()] = inode->number;
  return by_number_[inode->number] = inode;
}

void Inodes::forget(fuse_ino_t number, std::uint64_t lookups) {
  const std::shared_ptr<Inode> inode = at(number);
  inode->lookups -= std::min(lookups, inode->lookups);
  if (inode->lookups > 0 || number == FUSE_ROOT_ID) return;
  by_handle_.erase(inode->file.handle());
  by_number_.erase(number);
}

std::vector<std::shared_ptr<Inode>> Inodes::all() const {
  std::vector<std::shared_ptr<Inode>> inodes;
  inodes.reserve(by_number_.size());
  for (const auto& [number, inode] : by_number_) inodes.push_back(inode);
  return inodes;
}

void Inodes::note_change(Inode& inode) noexcept {
  inode.changed_at = Moment{++changes_};
  inode.is_current = false;
  ++inode.version;
}

void Inodes::update(Inode& inode, const nfs3::Attributes& attributes, Moment asked_at) const {
  if (inode.changed_at > asked_at || inode.has_unwritten_data()) return;
  const nfs3::Attributes& known = inode.attributes;
  if (attributes.size != known.size || attributes.modified != known.modified ||
      attributes.changed != known.changed) {
    ++inode.version;
    inode.unchanged_since = clock_.now();
  }
  inode.attributes = attributes;
  inode.is_current = true;
}

double Inodes::seconds_to_cache(const Inode& inode) const {
  if (!inode.is_current) return 0;
  const CacheOptions::Range& range = inode.is_directory() ? options_.directories : options_.files;
  const Duration time = std::min<Duration>(
      std::max<Duration>(clock_.now() - inode.unchanged_since, range.least), range.most);
  return std::chrono::duration<double>(time).count();
}

fuse_entry_param Inodes::entry_of(Inode& inode) const {
  inode.kernel_size = inode.attributes.size;
  const double seconds = seconds_to_cache(inode);
  return {.ino = inode.number,
          .attr = to_stat(inode.attributes),
          .attr_timeout = seconds,
          .entry_timeout = options_.names == CacheOptions::Names::none ? 0 : seconds};
}

}  // namespace keyhole::fuse
