#include "keyhole/client/fuse/operations.hpp"

namespace keyhole::fuse {
namespace {

void restart(OpenDirectory& listing, const Inode& directory) {
  listing = {};
  for (const char* name : {".", ".."})
    listing.entries.push_back({{name, File(), directory.attributes.file_id}});
}

io::Task<> fetch_beyond(const Request& request, OpenDirectory& listing, std::size_t index) {
  const CacheOptions& cache = request.system.options.cache;
  while (listing.entries.size() <= index && !listing.complete) {
    const Moment asked_at = request.inodes.now();
    const TimePoint trusted_until =
        request.session.loop().now() + std::min(cache.files.least, cache.directories.least);
    DirectoryPage page = co_await request.session.list_page(request.file, listing.next);
    listing.budget.charge(page);
    for (DirectoryEntry& entry : page.entries)
      listing.entries.push_back({std::move(entry), asked_at, trusted_until});
    listing.next = page.next;
    listing.complete = page.last;
  }
}

class Reply {
 public:
  Reply(const Request& request, std::size_t room) : request_(request), bytes_(room) {}

  /// These return false if there is no room for it.
  bool add(const DirectoryEntry& entry, off_t next) {
    const struct stat status = bare_status(entry);
    return advance(fuse_add_direntry(request_.native, &bytes_[size_], room(), entry.name.c_str(),
                                     &status, next));
  }

  // The kernel makes a name for each entry that has an inode, so one that may be gone gets none.
  bool add_plus(const OpenDirectory::Entry& entry, off_t next) {
    const char* const name = entry.listed.name.c_str();
    if (fuse_add_direntry_plus(request_.native, nullptr, 0, name, nullptr, 0) > room())
      return false;
    fuse_entry_param parameters{.attr = bare_status(entry.listed)};
    if (entry.listed.file && request_.inode->changed_at <= entry.asked_at &&
        request_.session.loop().now() < entry.trusted_until) {
      parameters = request_.inodes.entry_of(
          *request_.inodes.look_up(entry.listed.file.as(File()), entry.asked_at));
    }
    return advance(
        fuse_add_direntry_plus(request_.native, &bytes_[size_], room(), name, &parameters, next));
  }

  std::size_t room() const noexcept { return bytes_.size() - size_; }
  void send() const { fuse_reply_buf(request_.native, bytes_.data(), size_); }

 private:
  static struct stat bare_status(const DirectoryEntry& entry) {
    struct stat status{};
    status.st_ino = entry.file_id;
    if (entry.file) status.st_mode = to_stat(entry.file.attributes()).st_mode;
    return status;
  }

  bool advance(std::size_t size) {
    const bool fits = size <= room();
    size_ += fits ? size : 0;
    return fits;
  }

  const Request& request_;
  std::vector<char> bytes_;
  std::size_t size_ = 0;
};

}  // namespace

io::Task<> open_directory(Request request, fuse_file_info info) {
  const auto listing = std::make_shared<OpenDirectory>();
  const Permissions granted = co_await request.session.access(request.file, nfs3::right::read);
  if (granted.rights == 0) throw_if(errno_error(EACCES));
  info.fh = ++request.system.last_handle;
  if (fuse_reply_open(request.native, &info) == 0) request.system.directories[info.fh] = listing;
}

// Every listing comes from the server, so none is older than its start.
io::Task<> read_directory(Request request, std::uint64_t handle, std::size_t offset,
                          std::size_t room, WithAttributes plus) {
  const std::shared_ptr<OpenDirectory> listing = request.system.directories.at(handle);
  if (offset == 0 || listing->entries.empty()) restart(*listing, *request.inode);
  co_await fetch_beyond(request, *listing, std::max<std::size_t>(offset, 2));
  Reply reply(request, room);
  for (std::size_t index = offset; index < listing->entries.size() && reply.room() > 0; ++index) {
    const OpenDirectory::Entry& entry = listing->entries[index];
    const auto next = static_cast<off_t>(index + 1);
    if (!(plus == WithAttributes::yes ? reply.add_plus(entry, next)
                                      : reply.add(entry.listed, next)))
      break;
  }
  reply.send();
}

io::Task<> release_directory(Request request, std::uint64_t handle) {
  request.system.directories.erase(handle);
  request.reply_done();
  co_return;
}

}  // namespace keyhole::fuse
