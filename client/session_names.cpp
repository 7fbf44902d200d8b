// A session's operations on directories, links and paths.

#include <fmt/format.h>

#include "keyhole/client/links.hpp"
#include "keyhole/client/mounting.hpp"
#include "keyhole/client/remote_call.hpp"
#include "keyhole/client/session_state.hpp"
#include "keyhole/rpcrdma/io/random.hpp"
#include "keyhole/rpcrdma/io/text.hpp"

namespace keyhole::client {
namespace {

// `name` must outlive the result.
nfs3::DirectoryAndName name_in(const File& directory, const std::string& name) {
  if (!io::is_one_name(name)) {
    throw_if(explain(errno_error(EINVAL), "a name cannot be empty, or hold a slash or a NUL"));
  }
  return {directory.handle(), name};
}

// A server may leave the handle and the attributes out of its answer.
io::Task<File> file_from(Session& session, nfs3::Created created, File directory,
                         std::string name) {
  if (created.file && created.attributes)
    co_return File(*created.file, *created.attributes).as(directory);
  co_return co_await session.lookup(std::move(directory), std::move(name));
}

// A server that restarts forgets what it has done, so a removal that is sent again can find nothing
// left.
template <class Procedure>
io::Task<> remove_name(Channel channel, nfs3::DirectoryAndName where) {
  RemoteCall request(channel, Procedure::procedure, where);
  request.decoder = [&request](rpc::Reply& reply) {
    typename Procedure::Success ignored;
    const std::error_code error = decode_results<Procedure>(reply.results(), ignored);
    if (!request.resent() || error != nfs3::Status::not_found) throw_if(error);
  };
  co_await request.perform();
}

// The parts of a path that have yet to be looked up, and the folders that led here.
class Walk {
 public:
  Walk(File root, std::string_view export_path)
      : export_path_(export_path), trail_{std::move(root)} {}

  bool done() const { return ahead_.empty(); }
  const File& here() const { return trail_.back(); }

  void prepend(std::string_view path) {
    std::vector<std::string_view> parts = io::split(path, '/');
    if (path.starts_with('/')) {
      if (!is_within(fmt::format("/{}", fmt::join(parts, "/")), export_path_)) leaves_export();
      parts.erase(parts.begin(), parts.begin() + std::ssize(io::split(export_path_, '/')));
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
  state_->mounted();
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
  const auto found =
      co_await call<nfs3::Lookup>(state_->channel(directory), name_in(directory, name));
  if (found.attributes) co_return File(found.file, *found.attributes).as(directory);
  const auto attributes = co_await call<nfs3::GetAttr>(state_->channel(directory), {found.file});
  co_return File(found.file, attributes).as(directory);
}

io::Task<File> Session::create(File directory, std::string name, std::uint32_t mode) {
  const nfs3::Create::Arguments arguments{
      name_in(directory, name),
      {.mode = nfs3::Create::How::Mode::guarded, .attributes = {.mode = mode}}};
  const auto created = co_await call<nfs3::Create>(state_->channel_to_change(directory), arguments);
  co_return co_await file_from(*this, created, directory, name);
}

// The server keeps the verifier in the file's times, which must then be set.
io::Task<File> Session::create_exclusively(File directory, std::string name, std::uint32_t mode) {
  const nfs3::Create::Arguments arguments{
      name_in(directory, name),
      {.mode = nfs3::Create::How::Mode::exclusive, .verifier = io::random_value<nfs3::Verifier>()}};
  std::optional<nfs3::Created> created;
  try {
    created = co_await call<nfs3::Create>(state_->channel_to_change(directory), arguments);
  } catch (const std::system_error& failure) {
    if (failure.code() != nfs3::Status::not_supported) throw;
  }
  if (!created) co_return co_await create(directory, name, mode);
  const File file = co_await file_from(*this, *created, directory, name);
  const nfs3::NewTime now{nfs3::NewTime::How::server_time};
  const nfs3::NewAttributes wanted{.mode = mode, .accessed = now, .modified = now};
  const nfs3::Attributes attributes = co_await set_attributes(file, wanted);
  co_return File(file.handle(), attributes).as(directory);
}

io::Task<File> Session::make_node(File directory, std::string name, nfs3::NewNode what) {
  const nfs3::MakeNode::Arguments arguments{name_in(directory, name), what};
  const auto created =
      co_await call<nfs3::MakeNode>(state_->channel_to_change(directory), arguments);
  co_return co_await file_from(*this, created, directory, name);
}

io::Task<File> Session::link(File file, File directory, std::string name) {
  const nfs3::Link::Arguments arguments{file.handle(), name_in(directory, name)};
  const auto linked = co_await call<nfs3::Link>(state_->channel_to_change(directory), arguments);
  const nfs3::Created created{file.handle(), linked.file};
  co_return co_await file_from(*this, created, directory, name);
}

io::Task<File> Session::make_directory(File directory, std::string name, std::uint32_t mode) {
  const nfs3::MakeDirectory::Arguments arguments{name_in(directory, name), {.mode = mode}};
  const auto created =
      co_await call<nfs3::MakeDirectory>(state_->channel_to_change(directory), arguments);
  co_return co_await file_from(*this, created, directory, name);
}

io::Task<File> Session::make_symlink(File directory, std::string name, std::string target) {
  nfs3::Created created;
  const Extent payload = as_source(std::as_bytes(std::span(target)));
  RemoteCall request(state_->channel_to_change(directory), nfs3::MakeSymlink::procedure,
                     name_in(directory, name), nfs3::NewAttributes{.mode = 0777},
                     static_cast<std::uint32_t>(target.size()));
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
  RemoteCall request(state_->channel(link), nfs3::ReadLink::procedure, link.handle());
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
  co_await remove_name<nfs3::Remove>(state_->channel_to_change(directory),
                                     name_in(directory, name));
}

io::Task<> Session::remove_directory(File directory, std::string name) {
  co_await remove_name<nfs3::RemoveDirectory>(state_->channel_to_change(directory),
                                              name_in(directory, name));
}

io::Task<> Session::rename(File from_directory, std::string from, File to_directory,
                           std::string to) {
  const nfs3::Rename::Arguments arguments{name_in(from_directory, from), name_in(to_directory, to)};
  co_await call<nfs3::Rename>(state_->channel_to_change(from_directory), arguments);
}

}  // namespace keyhole::client
