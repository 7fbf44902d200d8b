// Reading directories.

#include "keyhole/client/core/listing.hpp"
#include "keyhole/client/core/session_state.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::client {
namespace {

constexpr std::uint32_t listing_size = 64 * KiB;

nfs3::ReadDirectory::Entry plain_part(const nfs3::ReadDirectory::Entry& entry) { return entry; }
nfs3::ReadDirectory::Entry plain_part(const nfs3::ReadDirectoryPlus::Entry& entry) {
  return entry.plain;
}

File file_in(const nfs3::ReadDirectory::Entry& /*entry*/, const File& /*directory*/) { return {}; }
File file_in(const nfs3::ReadDirectoryPlus::Entry& entry, const File& directory) {
  return entry.file && entry.attributes ? File(*entry.file, *entry.attributes).as(directory)
                                        : File();
}

template <class Procedure>
void decode_page(xdr::Reader& in, const File& directory, DirectoryPage& page) {
  nfs3::ListingStart start;
  throw_if(decode_results<Procedure>(in, start));
  const std::uint64_t asked_from = page.next.cookie;
  page.next.verifier = start.verifier;
  while (const auto entry = xdr::decode<std::optional<typename Procedure::Entry>>(in)) {
    const auto [file_id, name, cookie] = plain_part(*entry);
    if (!in.ok()) throw_if(malformed_results());
    if (!io::is_one_name(name))
      throw_error(Errc::protocol_violation, "the server listed a name with a slash or a NUL in it");
    page.next.cookie = cookie;
    if (name != "." && name != "..")
      page.entries.push_back({std::string(name), file_in(*entry, directory), file_id});
  }
  page.last = in.boolean();
  if (in.ok() && !page.last && page.next.cookie == asked_from) {
    throw_error(Errc::protocol_violation, "the server's listing makes no progress");
  }
}

template <class Procedure>
io::Task<DirectoryPage> fetch_page(CallTarget target, const File& directory, DirectoryCursor from) {
  typename Procedure::Arguments arguments{directory.handle(), from.cookie, from.verifier,
                                          listing_size};
  arguments.max_size = listing_size;
  DirectoryPage page{.next = from};
  RemoteCall request(target, Procedure::procedure, arguments);
  request.max_results = xdr::unit + listing_size;
  request.decoder = [&](rpc::Reply& reply) {
    decode_page<Procedure>(reply.results(), directory, page);
  };
  co_await request.perform();
  co_return page;
}

}  // namespace

io::Task<DirectoryPage> Session::list_page(File directory, DirectoryCursor from) {
  try {
    if (state_->has_readdirplus) {
      co_return co_await fetch_page<nfs3::ReadDirectoryPlus>(state_->target(directory), directory,
                                                             from);
    }
  } catch (const std::system_error& failure) {
    if (failure.code() != nfs3::Status::not_supported) throw;
    state_->has_readdirplus = false;
  }
  co_return co_await fetch_page<nfs3::ReadDirectory>(state_->target(directory), directory, from);
}

io::Task<std::vector<DirectoryEntry>> Session::list(File directory) {
  Listing listing(directory);
  while (!listing.complete()) co_await listing.fetch(*this);
  std::vector<DirectoryEntry> entries = std::move(listing.entries);
  for (DirectoryEntry& entry : entries) {
    if (entry.file) continue;
    try {
      entry.file = co_await lookup(directory, entry.name);
    } catch (const std::system_error& failure) {
      if (failure.code() == nfs3::Status::not_found) {
        entry.name.clear();
      } else if (failure.code() != nfs3::Status::access_denied) {
        throw;
      }
    }
  }
  std::erase_if(entries, [](const DirectoryEntry& entry) { return entry.name.empty(); });
  co_return entries;
}

}  // namespace keyhole::client
