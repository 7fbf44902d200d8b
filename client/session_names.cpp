// A session's operations on directories, links and paths.

#include <fmt/format.h>

#include "keyhole/client/mounting.hpp"
#include "keyhole/client/remote_call.hpp"
#include "keyhole/client/session_state.hpp"
#include "keyhole/client/text.hpp"

namespace keyhole::client {
namespace {

constexpr std::uint32_t listing_size = 64 * KiB;
constexpr int max_links_followed = 40;

bool is_one_name(std::string_view name) {
  return !name.empty() && name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

// `name` must outlive the result.
nfs3::DirectoryAndName name_in(const File& directory, const std::string& name) {
  if (!is_one_name(name)) {
    throw_if(explain(errno_error(EINVAL), "a name cannot be empty, or hold a slash or a NUL"));
  }
  return {directory.handle(), name};
}

// A server may leave the handle and the attributes out of its answer.
io::Task<File> file_from(Session& session, nfs3::Created created, File directory,
                         std::string name) {
  if (created.file && created.attributes) co_return File(*created.file, *created.attributes);
  co_return co_await session.lookup(std::move(directory), std::move(name));
}

// Adds one reply's entries, and moves `next` on to the following ones. Returns whether it was the
// last.
bool decode_listing(xdr::Reader& in, nfs3::ReadDirectoryPlus::Arguments& next,
                    std::vector<DirectoryEntry>& entries) {
  nfs3::ListingStart start;
  throw_if(decode_results<nfs3::ReadDirectoryPlus>(in, start));
  next.verifier = start.verifier;
  const std::uint64_t asked_from = next.cookie;
  while (const auto entry = xdr::decode<std::optional<nfs3::ReadDirectoryPlus::Entry>>(in)) {
    const std::string_view name = entry->plain.name;
    if (!in.ok()) throw_if(malformed_results());
    if (!is_one_name(name)) {
      throw_error(Errc::protocol_violation, "the server listed a name with a slash or a NUL in it");
    }
    next.cookie = entry->plain.cookie;
    if (name == "." || name == "..") continue;
    entries.push_back({std::string(name), entry->file && entry->attributes
                                              ? File(*entry->file, *entry->attributes)
                                              : File()});
  }
  const bool last = in.boolean();
  if (in.ok() && !last && next.cookie == asked_from) {
    throw_error(Errc::protocol_violation, "the server's listing makes no progress");
  }
  return last;
}

// The parts of a path that have yet to be looked up, and the folders that led here.
class Walk {
 public:
  Walk(File root, std::string_view export_path)
      : export_path_(export_path), trail_{std::move(root)} {}

  bool done() const { return ahead_.empty(); }
  const File& here() const { return trail_.back(); }

  void prepend(std::string_view path) {
    std::vector<std::string_view> parts = split(path, '/');
    if (path.starts_with('/')) {
      if (!is_within(fmt::format("/{}", fmt::join(parts, "/")), export_path_)) leaves_export();
      parts.erase(parts.begin(), parts.begin() + std::ssize(split(export_path_, '/')));
      trail_.resize(1);
    }
    ahead_.insert(ahead_.end(), parts.rbegin(), parts.rend());
  }

  /// Empty if the next part needed no lookup.
  std::string take_name() {
    std::string name = std::move(ahead_.back());
    ahead_.pop_back();
    if (here().type() != nfs3::FileType::directory) throw_if(errno_error(ENOTDIR));
    if (name == "..") {
      if (trail_.size() == 1) leaves_export();
      trail_.pop_back();
    }
    return name == "." || name == ".." ? std::string() : name;
  }

  void enter(File file) { trail_.push_back(std::move(file)); }

 private:
  [[noreturn]] void leaves_export() const {
    throw std::system_error(explain(
        errno_error(EXDEV), fmt::format("the path leads out of the export {}", export_path_)));
  }

  std::string_view export_path_;
  std::vector<File> trail_;
  std::vector<std::string> ahead_;  // the next is last
};

}  // namespace

io::Task<File> Session::open(std::string path, FollowLink follow) {
  state_->nfs();
  Walk walk(state_->root, state_->export_path);
  walk.prepend(path.starts_with('/') ? path : state_->url.path + "/" + path);
  for (int links = 0; !walk.done();) {
    const std::string name = walk.take_name();
    if (name.empty()) continue;
    File found = co_await lookup(walk.here(), name);
    if (found.type() != nfs3::FileType::symbolic_link ||
        (walk.done() && follow == FollowLink::no)) {
      walk.enter(std::move(found));
      continue;
    }
    if (++links > max_links_followed) throw_if(errno_error(ELOOP));
    const std::string target = co_await read_link(found);
    walk.prepend(target);
  }
  co_return walk.here();
}

io::Task<File> Session::lookup(File directory, std::string name) {
  const auto found = co_await call<nfs3::Lookup>(state_->nfs(), name_in(directory, name));
  if (found.attributes) co_return File(found.file, *found.attributes);
  const auto attributes = co_await call<nfs3::GetAttr>(state_->nfs(), {found.file});
  co_return File(found.file, attributes);
}

io::Task<std::vector<DirectoryEntry>> Session::list(File directory) {
  std::vector<DirectoryEntry> entries;
  nfs3::ReadDirectoryPlus::Arguments next{
      .directory = directory.handle(), .max_names_size = listing_size, .max_size = listing_size};
  for (bool last = false; !last;) {
    RemoteCall page(state_->nfs(), nfs3::ReadDirectoryPlus::procedure, next);
    page.max_results = xdr::unit + listing_size;
    page.decoder = [&](rpc::Reply& reply) {
      last = decode_listing(reply.results(), next, entries);
    };
    co_await page.perform();
  }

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

io::Task<File> Session::create(File directory, std::string name, std::uint32_t mode) {
  const nfs3::Create::Arguments arguments{
      name_in(directory, name),
      {.mode = nfs3::Create::How::Mode::guarded, .attributes = {.mode = mode}}};
  const auto created = co_await call<nfs3::Create>(state_->nfs(), arguments);
  co_return co_await file_from(*this, created, directory, name);
}

io::Task<File> Session::make_directory(File directory, std::string name, std::uint32_t mode) {
  const nfs3::MakeDirectory::Arguments arguments{name_in(directory, name), {.mode = mode}};
  const auto created = co_await call<nfs3::MakeDirectory>(state_->nfs(), arguments);
  co_return co_await file_from(*this, created, directory, name);
}

io::Task<File> Session::make_symlink(File directory, std::string name, std::string target) {
  nfs3::Created created;
  const Extent payload = as_source(std::as_bytes(std::span(target)));
  RemoteCall request(state_->nfs(), nfs3::MakeSymlink::procedure, name_in(directory, name),
                     nfs3::NewAttributes{.mode = 0777}, static_cast<std::uint32_t>(target.size()));
  request.argument_payload = Extents(&payload, 1);
  request.decoder = [&created](rpc::Reply& reply) {
    throw_if(decode_results<nfs3::MakeSymlink>(reply.results(), created));
  };
  co_await request.perform();
  co_return co_await file_from(*this, created, directory, name);
}

io::Task<std::string> Session::read_link(File link) {
  std::string target(nfs3::max_path, '\0');
  const Extent payload = std::as_writable_bytes(std::span(target));
  RemoteCall request(state_->nfs(), nfs3::ReadLink::procedure, link.handle());
  request.result_payload = Extents(&payload, 1);
  request.decoder = [&target](rpc::Reply& reply) {
    nfs3::ReadLink::Success ignored;
    throw_if(decode_results<nfs3::ReadLink>(reply.results(), ignored));
    target.resize(reply.take_payload());
    if (target.find('\0') != std::string::npos) reply.results().fail();
  };
  co_await request.perform();
  co_return target;
}

io::Task<> Session::remove(File directory, std::string name) {
  co_await call<nfs3::Remove>(state_->nfs(), name_in(directory, name));
}

io::Task<> Session::remove_directory(File directory, std::string name) {
  co_await call<nfs3::RemoveDirectory>(state_->nfs(), name_in(directory, name));
}

io::Task<> Session::rename(File from_directory, std::string from, File to_directory,
                           std::string to) {
  const nfs3::Rename::Arguments arguments{name_in(from_directory, from), name_in(to_directory, to)};
  co_await call<nfs3::Rename>(state_->nfs(), arguments);
}

}  // namespace keyhole::client
