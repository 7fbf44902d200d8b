#include "keyhole/server/files/open_files.hpp"

namespace keyhole::server {
namespace {

constexpr Duration idle_limit = std::chrono::seconds(1);
// The longest that a file can be served after something on the server has moved it out of the
// export.
constexpr Duration location_lifetime = std::chrono::milliseconds(10);

}  // namespace

OpenFiles::OpenFiles(Clock& clock, std::size_t capacity, std::function<void(File)> close)
    : clock_(clock),
      capacity_(capacity),
      close_(std::move(close)),
      sweep_(clock, [this] { close_idle(); }) {}

const OpenFiles::File& OpenFiles::find(const Export& exported, FileId id, const Caller& caller,
                                       OpenFor purpose) {
  static const File none;
  const auto found = by_key_.find({&exported, id, caller.uid(), purpose});
  if (found == by_key_.end() || found->second->file->caller != caller) return none;
  const Entries::iterator entry = found->second;
  entry->used = clock_.now();
  if (entry->used - entry->located >= location_lifetime) {
    if (entry->used >= entry->file->expiry ||
        !exported.tree.is_cached_at(entry->file->path, entry->file->status)) {
      drop(entry);
      return none;
    }
    entry->located = entry->used;
  }
  entries_.splice(entries_.end(), entries_, entry);
  return entry->file;
}

void OpenFiles::add(File file) {
  const Key key = key_of(*file);
  if (const auto old = by_key_.find(key); old != by_key_.end()) drop(old->second);
  if (entries_.size() == capacity_) drop(entries_.begin());
  // Its path is checked at its first use, since the request that opened it may have been slow.
  by_key_[key] = entries_.insert(entries_.end(), {std::move(file), TimePoint(), clock_.now()});
  if (!sweep_.running()) sweep_.expire_after(idle_limit);
}

void OpenFiles::drop(Entries::iterator entry) {
  by_key_.erase(key_of(*entry->file));
  close_(std::move(entry->file));
  entries_.erase(entry);
}

void OpenFiles::close_idle() {
  while (!entries_.empty() && clock_.now() - entries_.front().used >= idle_limit)
    drop(entries_.begin());
  if (!entries_.empty()) sweep_.expire_after(idle_limit);
}

}  // namespace keyhole::server
