#include "keyhole/client/core/types.hpp"
#include "keyhole/client/fuse/operations.hpp"

namespace keyhole::fuse {
namespace {

// An offset is an index into a listing that starts with "." and "..".
constexpr std::size_t dots = 2;
// By version 4 a server may list a name with no file ID, and readdir(3) would skip an entry of 0.
constexpr ino_t unknown_serial_number = 0xFFFF'FFFF;

io::Task<> fetch_beyond(const Request& request, OpenDirectory& open, std::size_t index) {
  const CacheOptions& cache = request.system.options.cache;
  client::Listing& listing = *open.listing;
  while (listing.entries.size() <= index && !listing.complete()) {
    const AttributeGeneration generation_at_request = request.inodes.now();
    const TimePoint trusted_until =
        request.session.loop().now() + std::min(cache.files.least, cache.directories.least);
    co_await listing.fetch(request.session);
    open.pages.push_back({listing.entries.size(), generation_at_request, trusted_until});
    if (listing.complete()) {
      request.system.listings.add(*request.inode, open.version, open.listing,
                                  open.pages.front().trusted_until);
    }
  }
}

// The open has just shown whether the directory has changed, but nothing has before a rewinddir().
void start_listing(const Request& request, OpenDirectory& open) {
  ListingCache::Listing cached =
      open.listing ? nullptr : request.system.listings.find(*request.inode);
  open = {open.directory,
          cached ? std::move(cached) : std::make_shared<client::Listing>(open.directory),
          request.inode->version};
}

class Reply {
 public:
  Reply(const Request& request, std::size_t room, WithAttributes plus)
      : request_(request), inodes_(request.inodes), plus_(plus), limit_(room) {}

  /// These return false if the reply has no room for the entry.
  bool add_dot(std::size_t offset) {
    const char* const name = offset == 0 ? "." : "..";
    const std::span<char> room = make_room_for(name);
    if (room.empty()) return false;
    const std::shared_ptr<Inode> above = inodes_.find(request_.inode->parent);
    fuse_entry_param entry{};
    entry.attr.st_ino = inodes_.serial_number(offset == 1 && above ? *above : *request_.inode);
    entry.attr.st_mode = S_IFDIR;
    encode(room, name, entry, offset);
    return true;
  }

  bool add(const DirectoryEntry& listed, const OpenDirectory::Page& page, std::size_t offset) {
    const std::span<char> room = make_room_for(listed.name.c_str());
    if (room.empty()) return false;
    const FileInfo attributes = listed.file ? listed.file.info() : request_.inode->attributes;
    fuse_entry_param entry{};
    entry.attr.st_ino = inodes_.serial_number(attributes.filesystem_id,
                                              listed.file ? attributes.file_id : listed.file_id);
    if (entry.attr.st_ino == 0) entry.attr.st_ino = unknown_serial_number;
    if (listed.file) entry.attr.st_mode = client::mode_of(attributes);
    // The kernel caches a dentry for each entry with an inode, so a possibly stale one gets none.
    if (plus_ == WithAttributes::yes && listed.file &&
        request_.inode->changed_at <= page.generation_at_request &&
        request_.session.loop().now() < page.trusted_until) {
      entry = inodes_.entry_of(*request_.inode, listed.name,
                               inodes_.adopt(listed.file, page.generation_at_request),
                               page.generation_at_request);
    }
    encode(room, listed.name.c_str(), entry, offset);
    return true;
  }

  void send() const { fuse_reply_buf(request_.native, bytes_.data(), bytes_.size()); }

 private:
  // With no room, libfuse only measures the entry.
  std::size_t encode(std::span<char> room, const char* name, const fuse_entry_param& entry,
                     std::size_t offset) const {
    const auto next = static_cast<off_t>(offset + 1);
    return plus_ == WithAttributes::yes ? fuse_add_direntry_plus(request_.native, room.data(),
                                                                 room.size(), name, &entry, next)
                                        : fuse_add_direntry(request_.native, room.data(),
                                                            room.size(), name, &entry.attr, next);
  }

  // The kernel's buffer may be far larger than the listing, so this one grows with what it holds.
  std::span<char> make_room_for(const char* name) {
    const std::size_t size = encode({}, name, {}, 0);
    if (bytes_.size() + size > limit_) return {};
    bytes_.resize(bytes_.size() + size);
    return std::span(bytes_).last(size);
  }

  const Request& request_;
  Inodes& inodes_;
  WithAttributes plus_;
  std::size_t limit_;
  std::vector<char> bytes_;
};

}  // namespace

io::Task<> open_directory(Request request, fuse_file_info info) {
  const File directory = request.file();
  co_await require_rights(request.system, *request.inode, directory, right::read);
  info.fh = ++request.system.last_handle;
  if (fuse_reply_open(request.native, &info) == 0)
    request.system.directories[info.fh] = std::make_shared<OpenDirectory>(directory);
}

io::Task<> read_directory(Request request, std::uint64_t handle, std::size_t offset,
                          std::size_t room, WithAttributes plus) {
  const std::shared_ptr<OpenDirectory> open = request.system.directories.at(handle);
  if (offset == 0 || !open->listing) start_listing(request, *open);
  co_await fetch_beyond(request, *open, std::max(offset, dots) - dots);
  Reply reply(request, room, plus);
  for (bool fitted = true; fitted && offset < dots + open->listing->entries.size(); ++offset) {
    if (offset < dots) {
      fitted = reply.add_dot(offset);
      continue;
    }
    const std::size_t index = offset - dots;
    const auto page = std::ranges::upper_bound(open->pages, index, {}, &OpenDirectory::Page::end);
    fitted = reply.add(open->listing->entries[index],
                       page != open->pages.end() ? *page : OpenDirectory::Page(), offset);
  }
  reply.send();
}

io::Task<> release_directory(Request request, std::uint64_t handle) {
  request.system.directories.erase(handle);
  request.reply_done();
  co_return;
}

}  // namespace keyhole::fuse
