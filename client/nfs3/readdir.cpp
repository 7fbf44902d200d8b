// Reading directories.

#include "keyhole/client/nfs3/backend.hpp"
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
  Nfs3Call request(target, Procedure::procedure, arguments);
  request.max_results = xdr::unit + listing_size;
  request.decoder = [&](rpc::Reply& reply) {
    decode_page<Procedure>(reply.results(), directory, page);
  };
  co_await request.perform();
  co_return page;
}

}  // namespace

io::Task<DirectoryPage> Nfs3Backend::list_page(const File& directory, DirectoryCursor from) {
  try {
    if (has_readdirplus_) {
      co_return co_await fetch_page<nfs3::ReadDirectoryPlus>(target_for(directory), directory,
                                                             from);
    }
  } catch (const std::system_error& failure) {
    if (failure.code() != nfs3::Status::not_supported) throw;
    has_readdirplus_ = false;
  }
  co_return co_await fetch_page<nfs3::ReadDirectory>(target_for(directory), directory, from);
}

}  // namespace keyhole::client
