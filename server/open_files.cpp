#include "keyhole/server/open_files.hpp"

#include <fcntl.h>

#include "keyhole/server/refusal.hpp"

namespace keyhole::server {
namespace {

constexpr std::size_t capacity = 64;
constexpr Duration idle_limit = std::chrono::seconds(1);
// The longest that a file can be served after something on the server has moved it out of the
// export.
constexpr Duration location_lifetime = std::chrono::milliseconds(10);

io::FileDescriptor open_for(const Node& node, const Caller& caller, OpenFor purpose) {
  require(!node.is_directory(), nfs3::Status::is_a_directory);
  const bool writes = purpose == OpenFor::writing;
  const int flags = writes ? O_WRONLY : O_RDONLY;
  // As in Linux's server, the owner always may: the file may have been opened before a chmod.
  if (caller.owns(node.status)) return node.reopen(flags);
  caller.require_rights(node, writes ? W_OK : R_OK);
  const Caller::Impersonation as_caller(caller);
  return node.reopen(flags);
}

}  // namespace

OpenFile::OpenFile(const Node& node, const Caller& opener, OpenFor wanted)
    : id(node.id),
      caller(opener),
      purpose(wanted),
      descriptor(open_for(node, opener, wanted)),
      status(node.status),
      path(node.path) {}

bool OpenFile::is_current(const struct stat& current) const noexcept {
  return current.st_nlink > 0 && current.st_mode == status.st_mode &&
         current.st_uid == status.st_uid && current.st_gid == status.st_gid;
}

OpenFiles::OpenFiles(Clock& clock, const Export& exported)
    : clock_(clock), export_(exported), sweep_(clock, [this] { close_idle(); }) {}

const std::shared_ptr<const OpenFile>& OpenFiles::find(const nfs3::FileHandle& handle,
                                                       const Caller& caller, OpenFor purpose) {
  static const std::shared_ptr<const OpenFile> none;
  const std::optional<FileId> id = export_.id_of(handle);
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& candidate) {
    return candidate.id == id && candidate.file->purpose == purpose &&
           candidate.file->caller == caller;
  });
  if (entry == entries_.end()) return none;

  entry->used = clock_.now();
  if (entry->used - entry->located >= location_lifetime) {
    if (!export_.is_cached_at(entry->file->path, entry->file->status)) {
      entries_.erase(entry);
      return none;
    }
    entry->located = entry->used;
  }
  return entry->file;
}

void OpenFiles::add(std::shared_ptr<const OpenFile> file) {
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.id == file->id && entry.file->purpose == file->purpose &&
           entry.file->caller == file->caller;
  });
  if (entries_.size() == capacity)
    entries_.erase(std::ranges::min_element(entries_, {}, &Entry::used));
  // Its path is checked at its first use, since the request that opened it may have been slow.
  const FileId id = file->id;
  entries_.push_back({id, std::move(file), TimePoint(), clock_.now()});
  if (!sweep_.running()) sweep_.expire_after(idle_limit);
}

void OpenFiles::close_idle() {
  std::erase_if(entries_,
                [&](const Entry& entry) { return clock_.now() - entry.used >= idle_limit; });
  if (!entries_.empty()) sweep_.expire_after(idle_limit);
}

}  // namespace keyhole::server
