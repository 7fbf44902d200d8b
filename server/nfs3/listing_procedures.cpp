#include <unistd.h>

#include <algorithm>

#include "keyhole/server/nfs3/procedures.hpp"

namespace keyhole::server {
namespace {

using PlainEntry = nfs3::ReadDirectory::Entry;

// `complete` turns a plain entry into that of READDIR or READDIRPLUS. Cookies never expire, so the
// cookie verifier is not used.
template <class Arguments, class Complete>
void list(Request& request, const Arguments& arguments, nfs3::OnlyAttributes& failure,
          const Complete& complete) {
  const Node directory = as_directory(request.find_subject());
  failure.attributes = request.attributes_of(directory);
  request.caller.require_mode(directory, R_OK);
  const Credentials::Impersonation as_caller(request.caller);
  const std::unique_ptr<Listing> listing = request.volume.lister.open(directory, arguments.cookie);
  const bool searchable = request.caller.may(directory, X_OK);

  const nfs3::ListingStart start{failure.attributes};
  const std::size_t most = std::min(arguments.max_size, nfs3::max_transfer);
  xdr::Writer& out = request.succeed(start, most);
  const std::size_t limit = std::min(most, xdr::size_of(start) + out.room().size());
  std::size_t size = xdr::size_of(start, false, false);
  require(size <= limit, FsError::too_small);

  std::optional<Listing::Entry> plain = listing->next();
  for (bool first = true; plain; plain = listing->next(), first = false) {
    // The parent of the export's root is outside the export, so its inode number is hidden.
    if (plain->name == ".." && directory.is_root()) plain->file_id = directory.status.st_ino;
    const auto entry =
        complete(directory, PlainEntry{plain->file_id, plain->name, plain->cookie}, searchable);
    size += xdr::size_of(true, entry);
    if (size > limit) {
      require(!first, FsError::too_small);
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
  require(request.options.readdirplus, EOPNOTSUPP);
  list(request, arguments, failure, [&](const Node& directory, PlainEntry plain, bool searchable) {
    nfs3::ReadDirectoryPlus::Entry entry{plain};
    if (!searchable || is_dot(plain.name)) return entry;
    try {
      const Node child = request.volume.tree.child_of(directory, Name(plain.name, EINVAL));
      entry.plain.file_id = child.status.st_ino;
      entry.attributes = request.attributes_of(child);
      entry.file = request.handle_of(child);
    } catch (const FsError&) {  // NOLINT(*-empty-catch): a LOOKUP will tell the client why
    }
    return entry;
  });
}

}  // namespace keyhole::server
