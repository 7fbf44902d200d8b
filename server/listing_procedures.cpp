#include <dirent.h>
#include <fcntl.h>

#include "keyhole/server/procedures.hpp"

namespace keyhole::server {
namespace {

using nfs3::Status;
using PlainEntry = nfs3::ReadDirectory::Entry;

// Reads a directory from a cookie, which is the file system's own offset.
class Listing {
 public:
  Listing(const Node& directory, std::uint64_t cookie) {
    io::FileDescriptor descriptor = directory.reopen(O_RDONLY | O_DIRECTORY);
    require(::lseek(descriptor.get(), static_cast<off_t>(cookie), SEEK_SET) >= 0,
            Status::bad_cookie);
    stream_.reset(::fdopendir(descriptor.get()));
    check(stream_ ? descriptor.release() : -1);
  }

  /// Its name is valid until the next call.
  std::optional<PlainEntry> next() {
    errno = 0;
    const dirent* entry = ::readdir(stream_.get());  // NOLINT(*-mt-unsafe): the stream is ours
    check(entry == nullptr && errno != 0 ? -1 : 0);
    if (entry == nullptr) return std::nullopt;
    return PlainEntry{entry->d_ino, static_cast<const char*>(entry->d_name),
                      static_cast<std::uint64_t>(entry->d_off)};
  }

 private:
  struct Close {
    void operator()(DIR* stream) const noexcept { ::closedir(stream); }
  };
  std::unique_ptr<DIR, Close> stream_;
};

// `complete` turns a directory's entry into the procedure's.
template <class Arguments, class Complete>
void list(Request& request, const Arguments& arguments, nfs3::OnlyAttributes& failure,
          const Complete& complete) {
  const Node directory = request.exported.find(arguments.directory);
  failure.attributes = directory.attributes();
  require(directory.is_directory(), Status::not_a_directory);
  request.caller.require_rights(directory, R_OK);
  const Caller::Impersonation as_caller(request.caller);
  Listing listing(directory, arguments.cookie);
  const bool searchable = request.caller.may(directory, X_OK);

  const nfs3::ListingStart start{directory.attributes()};
  const std::size_t most = std::min(arguments.max_size, nfs3::max_transfer);
  xdr::Writer& out = request.succeed(start, most);
  const std::size_t limit = std::min(most, xdr::size_of(start) + out.room().size());
  std::size_t size = xdr::size_of(start, false, false);
  require(size <= limit, Status::too_small);

  std::optional<PlainEntry> plain = listing.next();
  for (bool first = true; plain; plain = listing.next(), first = false) {
    // The root's parent is none of the client's business.
    if (plain->name == ".." && directory.path == ".") plain->file_id = directory.status.st_ino;
    const auto entry = complete(directory, *plain, searchable);
    size += xdr::size_of(true, entry);
    if (size > limit) {
      require(!first, Status::too_small);
      break;
    }
    xdr::encode(out, true, entry);
  }
  xdr::encode(out, false, !plain.has_value());
}

}  // namespace

void read_directory(Request& request, const nfs3::ReadDirectory::Arguments& arguments,
                    nfs3::OnlyAttributes& failure) {
  list(request, arguments, failure,
       [](const Node& /*directory*/, const PlainEntry& entry, bool /*searchable*/) {
         return entry;
       });
}

void read_directory_plus(Request& request, const nfs3::ReadDirectoryPlus::Arguments& arguments,
                         nfs3::OnlyAttributes& failure) {
  list(request, arguments, failure, [&](const Node& directory, PlainEntry plain, bool searchable) {
    nfs3::ReadDirectoryPlus::Entry entry{plain};
    if (!searchable || plain.name == "." || plain.name == "..") return entry;
    try {
      const Node child = request.exported.child_of(directory, Name(plain.name, Status::invalid));
      entry.attributes = child.attributes();
      entry.file = request.exported.handle_of(child.id);
    } catch (const Refusal&) {  // NOLINT(*-empty-catch): a LOOKUP will tell the client why
    }
    return entry;
  });
}

}  // namespace keyhole::server
