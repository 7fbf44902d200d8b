#include "keyhole/server/vfs/file_cache.hpp"

namespace keyhole::server {
namespace {

constexpr Duration idle_limit = std::chrono::seconds(1);
constexpr off_t largest_small_file = 32 * KiB;
constexpr std::size_t nearly_empty = 16;

}  // namespace

FileCache::FileCache(Clock& clock, std::size_t capacity)
    : clock_(clock), capacity_(capacity), sweep_(clock, [this] { close_idle(); }) {}

const FileCache::File& FileCache::find(const Volume& volume, FileId id, const Credentials& caller,
                                       OpenFor purpose) {
  static const File none;
  const auto found = by_key_.find({&volume, id, caller.uid(), purpose});
  if (found == by_key_.end() || found->second->file->caller != caller) return none;
  const Entries::iterator entry = found->second;
  entry->used = clock_.now();
  if (volume.tree.file_system().local && !entry->file->is_in_place(entry->used)) {
    drop(entry);
    return none;
  }
  entries_.splice(entries_.end(), entries_, entry);
  return entry->file;
}

bool FileCache::admits(const OpenFile& file) noexcept {
  if (file.purpose != OpenFor::reading || file.status.st_size > largest_small_file) return true;
  const auto mark = static_cast<std::uint32_t>(FileId::Hash()(file.id));
  return std::exchange(opened_once_[mark % opened_once_.size()], mark) == mark ||
         entries_.size() < nearly_empty;
}

void FileCache::add(File file) {
  const Key key = key_of(*file);
  if (const auto old = by_key_.find(key); old != by_key_.end()) drop(old->second);
  if (!admits(*file)) return;
  if (entries_.size() == capacity_) drop(entries_.begin());
  by_key_[key] = entries_.insert(entries_.end(), {std::move(file), clock_.now()});
  if (!sweep_.running()) sweep_.expire_after(idle_limit);
}

void FileCache::drop_if(const std::function<bool(const Volume&)>& is_gone) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    if (const auto entry = next++; is_gone(entry->file->volume)) drop(entry);
  }
}

void FileCache::drop(Entries::iterator entry) {
  by_key_.erase(key_of(*entry->file));
  entries_.erase(entry);
}

void FileCache::close_idle() {
  while (!entries_.empty() && clock_.now() - entries_.front().used >= idle_limit)
    drop(entries_.begin());
  if (!entries_.empty()) sweep_.expire_after(idle_limit);
}

}  // namespace keyhole::server
