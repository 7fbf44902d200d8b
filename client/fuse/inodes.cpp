#include "keyhole/client/fuse/inodes.hpp"

#include <sys/sysmacros.h>

#include <algorithm>
#include <climits>

#include "keyhole/client/core/types.hpp"

namespace keyhole::fuse {
namespace {

constexpr std::size_t most_kept_errors = 4096;
constexpr std::size_t least_to_prune = 64;
// How long the report of one removal stands in for the LOOKUP before the next, as in `rm -r`.
constexpr Duration confirmation_lifetime = std::chrono::milliseconds(10);
constexpr std::uint32_t searchable_by_all = S_IXUSR | S_IXGRP | S_IXOTH;

double in_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

struct stat to_stat(const FileInfo& attributes, ino_t serial_number) noexcept {
  struct stat status{};
  status.st_ino = serial_number;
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

std::string_view key_of(const File& file) {
  const std::span<const std::byte> handle = file.opaque_handle();
  return {reinterpret_cast<const char*>(handle.data()), handle.size()};
}

bool have_same_rights(const FileInfo& one, const FileInfo& other) noexcept {
  return one.mode == other.mode && one.uid == other.uid && one.gid == other.gid;
}

// The kernel is not given the change attribute, and a new atime is not worth a notice.
bool look_alike(const FileInfo& one, const FileInfo& other) noexcept {
  return have_same_rights(one, other) && one.links == other.links && one.size == other.size &&
         one.used == other.used && one.modified == other.modified && one.changed == other.changed;
}

void take_size(Inode& inode, std::uint64_t size) noexcept {
  const std::uint64_t known = std::exchange(inode.attributes.size, size);
  if (size == known) return;
  ++inode.version;
  inode.least_stale_size = std::min({inode.least_stale_size.value_or(known), known, size});
  if (size > known || inode.unconfirmed_size) inode.unconfirmed_size = size;
  if (size == 0) inode.unconfirmed_size.reset();
}

}  // namespace

bool Inode::is_special() const noexcept {
  return !is_directory() && attributes.type != FileType::regular &&
         attributes.type != FileType::symbolic_link;
}

Inodes::Inodes(const File& root, const CacheOptions& options, bool guards_names, Clock& clock,
               Notifier& notifier)
    : options_(options),
      guards_names_(guards_names),
      clock_(clock),
      notifier_(notifier),
      root_file_system_(root.attributes().filesystem_id) {
  by_number_[FUSE_ROOT_ID] = add(root);
}

std::shared_ptr<Inode> Inodes::find(fuse_ino_t number) const {
  const auto found = by_number_.find(number);
  return found != by_number_.end() ? found->second : nullptr;
}

std::shared_ptr<Inode> Inodes::find(const File& file) const {
  const auto found = by_handle_.find(key_of(file));
  return found != by_handle_.end() ? found->second.lock() : nullptr;
}

std::shared_ptr<Inode> Inodes::child_of(const Inode& directory, const std::string& name) const {
  const auto child = directory.children.find(name);
  return child != directory.children.end() ? find(child->second.number) : nullptr;
}

std::shared_ptr<Inode> Inodes::confirmed_child_of(const Inode& directory,
                                                  const std::string& name) const {
  const auto found = directory.children.find(name);
  const TimePoint now = clock_.now();
  if (found == directory.children.end() || !directory.is_current ||
      now >= directory.confirmed_until) {
    return nullptr;
  }
  const Inode::Child& child = found->second;
  return now < child.cached_until && child.generation_at_request >= directory.children_doubted_at
             ? find(child.number)
             : nullptr;
}

std::shared_ptr<Inode> Inodes::adopt(const File& file, AttributeGeneration generation_at_request) {
  std::shared_ptr<Inode> inode = find(file);
  if (inode) {
    update(*inode, file.info(), generation_at_request);
  } else {
    inode = add(file.as(File()));
    inode->requested_at = generation_at_request;
  }
  return inode;
}

std::shared_ptr<Inode> Inodes::add(const File& file) {
  std::shared_ptr<Inode> inode(new Inode(next_number_++, file, clock_.now()), [this](Inode* gone) {
    by_handle_.erase(key_of(gone->file));
    delete gone;
  });
  by_handle_[key_of(inode->file)] = inode;
  return inode;
}

void Inodes::forget(fuse_ino_t number, std::uint64_t lookups) {
  Inode& inode = *at(number);
  inode.lookups -= std::min(lookups, inode.lookups);
  if (inode.lookups == 0 && number != FUSE_ROOT_ID) by_number_.erase(number);
}

std::vector<std::shared_ptr<Inode>> Inodes::all() const {
  std::vector<std::shared_ptr<Inode>> inodes;
  inodes.reserve(by_handle_.size());
  for (const auto& [handle, inode] : by_handle_) inodes.push_back(inode.lock());
  return inodes;
}

void Inodes::keep_for_its_error(const std::shared_ptr<Inode>& inode) {
  std::erase(with_errors_, inode);
  if (with_errors_.size() == most_kept_errors) with_errors_.pop_front();
  with_errors_.push_back(inode);
}

void Inodes::note_change(Inode& inode) noexcept {
  inode.changed_at = AttributeGeneration{++changes_};
  inode.is_current = false;
  inode.rights.clear();
  ++inode.version;
}

void Inodes::doubt(Inode& inode) noexcept {
  inode.doubted_at = AttributeGeneration{++changes_};
  inode.is_current = false;
  inode.age.expire();
  inode.rights.clear();
  ++inode.version;
}

void Inodes::note_report(const File& directory, const client::DirectoryReport& report) {
  const std::shared_ptr<Inode> inode = find(directory);
  if (!inode) return;
  const bool is_only_change = inode->is_current && report.follows(inode->attributes) &&
                              have_same_rights(*report.after, inode->attributes);
  note_change(*inode);
  if (!is_only_change) return;
  inode->attributes = *report.after;
  inode->is_current = true;
  inode->reported_at = now();
  inode->confirmed_until = clock_.now() + confirmation_lifetime;
  inode->age.revalidate(clock_.now(), true);
}

bool Inodes::update(Inode& inode, FileInfo attributes, AttributeGeneration generation_at_request) {
  if (generation_at_request < inode.requested_at) return false;
  inode.requested_at = generation_at_request;
  // A rename sets ctime, and a write before or after it leaves no other trace of it.
  inode.may_have_moved = inode.may_have_moved || attributes.changed != inode.attributes.changed ||
                         attributes.change != inode.attributes.change;
  if (inode.changed_at > generation_at_request || inode.holds_times() ||
      (inode.writer && inode.writer->has_unanswered_data())) {
    if (!inode.is_directory()) take_size(inode, std::max(inode.attributes.size, attributes.size));
    return false;
  }
  if (inode.writer) attributes.size = std::max(attributes.size, inode.writer->end());
  const FileInfo known = inode.attributes;
  const bool stays_told = inode.told_version == inode.version && look_alike(attributes, known);
  take_size(inode, attributes.size);
  inode.attributes = attributes;
  const bool was_current =
      std::exchange(inode.is_current, generation_at_request >= inode.doubted_at);
  const bool was_modified =
      attributes.modified != known.modified || attributes.change != known.change;
  const bool changed =
      was_modified || attributes.size != known.size || attributes.changed != known.changed;
  if (inode.is_current) inode.age.revalidate(clock_.now(), changed);
  if (inode.is_directory() &&
      (!have_same_rights(attributes, known) || (was_current && was_modified))) {
    expire_children(inode);
  }
  if (inode.is_directory() && (changed || !was_current))
    inode.children_doubted_at = AttributeGeneration{++changes_};
  if (changed || !have_same_rights(attributes, known)) inode.rights.clear();
  if (changed) ++inode.version;
  if (stays_told) inode.told_version = inode.version;
  return inode.is_current;
}

// The kernel moves the dentry, with its remaining timeout, to the new name.
void Inodes::note_move(Inode& from, const std::string& old_name, Inode& to,
                       const std::string& new_name, Inode* moved) {
  if (moved != nullptr) {
    moved->parent = to.number;
    moved->name = new_name;
  }
  const auto entry = from.children.extract(old_name);
  to.children.erase(new_name);
  if (!entry) return;
  if (may_cache_names(to)) {
    to.children[new_name] = {entry.mapped().number, entry.mapped().cached_until};
  } else if (entry.mapped().cached_until > clock_.now()) {
    to.children_expired = notifier_.expire_names(to.number, {new_name});
  }
}

fuse_entry_param Inodes::entry_of(Inode& directory, const std::string& name,
                                  const std::shared_ptr<Inode>& inode,
                                  AttributeGeneration generation_at_request) {
  if (inode->lookups++ == 0) by_number_[inode->number] = inode;
  inode->parent = directory.number;
  inode->name = name;
  if (generation_at_request >= inode->requested_at) inode->may_have_moved = false;
  const bool checked_each_time = guards_names_ && inode->is_special();
  const Duration time =
      inode->is_current && !checked_each_time ? time_to_cache(*inode) : Duration();
  fuse_entry_param entry = attributes_of(*inode);
  entry.entry_timeout = cache_name(directory, name, inode->number, time, generation_at_request);
  return entry;
}

fuse_entry_param Inodes::absent_entry(Inode& directory, const std::string& name) {
  const bool caches = options_.names == CacheOptions::Names::all && directory.is_current;
  return {.entry_timeout =
              cache_name(directory, name, 0, caches ? time_to_cache(directory) : Duration())};
}

fuse_entry_param Inodes::attributes_of(Inode& inode) const {
  inode.told_version = inode.version;
  return {.ino = inode.number,
          .attr = to_stat(inode.attributes, serial_number(inode)),
          .attr_timeout = inode.is_current ? in_seconds(time_to_cache(inode)) : 0};
}

// Linux's client gives each file system a mount, and so a device number, of its own. FUSE cannot.
// The factor is odd, so no two file systems get the same mask, and it spreads small differences.
ino_t Inodes::serial_number(std::uint64_t file_system, std::uint64_t file_id) const noexcept {
  const std::uint64_t mask = (file_system - root_file_system_) * 0x9E3779B97F4A7C15U;
  return file_id ^ mask;
}

bool Inodes::may_cache_names(const Inode& directory) const noexcept {
  if (options_.names == CacheOptions::Names::none) return false;
  return !guards_names_ ||
         (may_expire_ && (directory.attributes.mode & searchable_by_all) == searchable_by_all);
}

std::string Inodes::path_of(const Inode& inode) const {
  std::string path = inode.name;
  // Renames by other clients can leave a cycle among the remembered parents.
  for (fuse_ino_t above = inode.parent; above != FUSE_ROOT_ID;) {
    const std::shared_ptr<Inode> directory = find(above);
    if (!directory || path.size() > PATH_MAX) return ".../" + path;
    path.insert(0, directory->name + "/");
    above = directory->parent;
  }
  return path;
}

double Inodes::cache_name(Inode& directory, const std::string& name, fuse_ino_t number,
                          Duration time, AttributeGeneration generation_at_request) {
  if (!may_cache_names(directory) || (number == 0 && time == Duration())) {
    directory.children.erase(name);
    return 0;
  }
  if (directory.children.size() >= directory.prune_children_at) prune_children(directory);
  directory.children[name] = {number, clock_.now() + time, generation_at_request};
  return in_seconds(time);
}

// Keeps the dentries that have not expired, and the latest name of each inode that the kernel has.
void Inodes::prune_children(Inode& directory) const {
  std::erase_if(directory.children, [&](const auto& entry) {
    const auto& [name, child] = entry;
    const std::shared_ptr<Inode> inode = find(child.number);
    if (!inode && child.number != 0) return true;
    return child.cached_until <= clock_.now() &&
           (!inode || inode->parent != directory.number || inode->name != name);
  });
  directory.prune_children_at = std::max(2 * directory.children.size(), least_to_prune);
}

void Inodes::expire_children(Inode& directory) {
  std::vector<std::string> names;
  for (const auto& [name, child] : std::exchange(directory.children, {})) {
    if (child.cached_until > clock_.now()) names.push_back(name);
  }
  if (may_expire_ && !names.empty())
    directory.children_expired = notifier_.expire_names(directory.number, std::move(names));
}

}  // namespace keyhole::fuse
