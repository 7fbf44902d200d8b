#include <fcntl.h>

#include "keyhole/server/procedures.hpp"

namespace keyhole::server {
namespace {

using nfs3::Status;
using Mode = nfs3::Create::How::Mode;

Node find_directory(const Request& request, const nfs3::FileHandle& handle) {
  Node directory = request.exported.find(handle);
  require(directory.is_directory(), Status::not_a_directory);
  return directory;
}

// A directory whose entries are about to change.
struct Parent {
  Parent(const Request& request, const nfs3::FileHandle& handle, nfs3::Change& record)
      : node(find_directory(request, handle)), change(node, record) {
    request.require_writable();
  }

  int descriptor() const { return node.descriptor.get(); }

  Node node;
  ChangeRecorder change;
};

// Runs `make` as the caller. Returns false if the name was taken.
template <class Make>
bool make_entry(const Request& request, const Parent& parent, const Make& make) {
  request.caller.require_rights(parent.node, W_OK | X_OK);
  const Caller::Impersonation as_caller(request.caller);
  const int result = make();
  if (result < 0 && errno == EEXIST) return false;
  check(result);
  return true;
}

// The client has applied its umask, so the server's own must leave no trace.
void undo_umask(const Request& request, const Node& node, std::uint32_t mode) {
  const std::uint32_t inherited = node.is_directory() ? node.status.st_mode & S_ISGID : 0;
  if ((node.status.st_mode & ALLPERMS) == (mode | inherited)) return;
  const Caller::Impersonation as_caller(request.caller);
  check(::chmod(node.self().c_str(), mode | inherited));
}

nfs3::NewAttributes without_mode(nfs3::NewAttributes attributes) {
  attributes.mode.reset();
  return attributes;
}

void finish_creation(Request& request, Parent& parent, Node& node) {
  if (!node.is_link()) request.exported.sync(node);
  request.exported.sync(parent.node);
  request.succeed(
      nfs3::Created{request.exported.handle_of(node.id), node.refresh(), parent.change.finish()});
}

// An exclusive CREATE keeps its verifier in the file's times, in the form that Linux's server does.
nfs3::NewAttributes times_holding(const nfs3::Verifier& verifier) {
  const auto half = [&](std::size_t offset) {
    return nfs3::NewTime{nfs3::NewTime::How::client_time,
                         {io::load_big<std::uint32_t>(&verifier[offset]) & INT32_MAX, 0}};
  };
  return {.accessed = half(4), .modified = half(0)};
}

void reuse_existing(Request& request, const Node& node, const nfs3::Create::How& how) {
  require(node.is_regular() && how.mode != Mode::guarded, Status::exists);
  if (how.mode == Mode::unchecked) {
    return apply_attributes(request, node, {.size = how.attributes.size});
  }
  const nfs3::NewAttributes marks = times_holding(how.verifier);
  require(node.attributes().accessed == marks.accessed.time &&
              node.attributes().modified == marks.modified.time,
          Status::exists);
}

void remove_entry(Request& request, const nfs3::DirectoryAndName& arguments, nfs3::Change& record,
                  int flags) {
  Parent parent(request, arguments.directory, record);
  const Name name(arguments.name, Status::invalid);
  request.caller.require_rights(parent.node, X_OK);
  {
    const Caller::Impersonation as_caller(request.caller);
    const Node victim = request.exported.child_of(parent.node, name);
    request.caller.require_may_unlink(parent.node, victim);
    request.exported.remove(parent.node, name, victim, flags);
  }
  request.exported.sync(parent.node);
  request.succeed(parent.change.finish());
}

void require_may_replace(Request& request, const Node& directory, const Name& name) {
  request.caller.require_rights(directory, W_OK | X_OK);
  if ((directory.status.st_mode & S_ISVTX) == 0) return;
  try {
    request.caller.require_may_unlink(directory, request.exported.child_of(directory, name));
  } catch (const Refusal& refusal) {
    if (refusal.status() != Status::not_found) throw;
  }
}

}  // namespace

void lookup(Request& request, const nfs3::DirectoryAndName& arguments,
            nfs3::OnlyAttributes& failure) {
  const Node directory = find_directory(request, arguments.directory);
  failure.attributes = directory.attributes();
  const auto answer = [&](const Node& found) {
    request.succeed(nfs3::Lookup::Success{request.exported.handle_of(found.id), found.attributes(),
                                          directory.attributes()});
  };
  {
    const Caller::Impersonation as_caller(request.caller);
    require(request.caller.may(directory, X_OK), Status::access_denied);
    if (arguments.name == ".") return answer(directory);
    if (arguments.name != "..") {
      return answer(request.exported.child_of(directory, Name(arguments.name, Status::invalid)));
    }
  }
  answer(request.exported.parent_of(directory));
}

void read_link(Request& request, const nfs3::OnFile& arguments, nfs3::OnlyAttributes& failure) {
  const Node link = request.exported.find(arguments.file);
  failure.attributes = link.attributes();
  require(link.is_link(), Status::invalid);
  std::array<char, nfs3::max_path> target{};
  const auto size = static_cast<std::size_t>(
      check(::readlinkat(link.descriptor.get(), "", target.data(), target.size())));
  request.succeed(nfs3::ReadLink::Success{link.attributes()}, size);
  request.call.put_payload(std::as_bytes(std::span(target).first(size)));
}

void create(Request& request, const nfs3::Create::Arguments& arguments, nfs3::Change& failure) {
  Parent parent(request, arguments.where.directory, failure);
  const Name name(arguments.where.name, Status::exists);
  const nfs3::Create::How& how = arguments.how;
  const std::uint32_t mode = request.caller.permitted_mode(how.attributes.mode.value_or(0600));
  const bool made = make_entry(request, parent, [&] {
    return ::mknodat(parent.descriptor(), name.c_str(), S_IFREG | mode, 0);
  });

  Node node = request.exported.child_of(parent.node, name);
  if (made) {
    undo_umask(request, node, mode);
    nfs3::NewAttributes rest =
        how.mode == Mode::exclusive ? times_holding(how.verifier) : without_mode(how.attributes);
    if (rest.size == 0) rest.size.reset();
    apply_attributes(request, node, rest);
  } else {
    reuse_existing(request, node, how);
  }
  finish_creation(request, parent, node);
}

void make_directory(Request& request, const nfs3::MakeDirectory::Arguments& arguments,
                    nfs3::Change& failure) {
  Parent parent(request, arguments.where.directory, failure);
  const Name name(arguments.where.name, Status::exists);
  const std::uint32_t mode =
      request.caller.permitted_mode(arguments.attributes.mode.value_or(0700));
  const auto make = [&] { return ::mkdirat(parent.descriptor(), name.c_str(), mode); };
  require(make_entry(request, parent, make), Status::exists);

  Node node = request.exported.child_of(parent.node, name);
  undo_umask(request, node, mode);
  nfs3::NewAttributes rest = without_mode(arguments.attributes);
  rest.size.reset();
  apply_attributes(request, node, rest);
  finish_creation(request, parent, node);
}

// The target is only text: the server never follows it.
void make_symlink(Request& request, const nfs3::MakeSymlink::Arguments& arguments,
                  nfs3::Change& failure) {
  Parent parent(request, arguments.where.directory, failure);
  const Name name(arguments.where.name, Status::exists);
  require(arguments.target.size() < nfs3::max_path, Status::name_too_long);
  require(arguments.target.find('\0') == std::string_view::npos, Status::invalid);
  const std::string target(arguments.target);
  const auto make = [&] { return ::symlinkat(target.c_str(), parent.descriptor(), name.c_str()); };
  require(make_entry(request, parent, make), Status::exists);

  Node node = request.exported.child_of(parent.node, name);
  finish_creation(request, parent, node);
}

void remove(Request& request, const nfs3::DirectoryAndName& arguments, nfs3::Change& failure) {
  remove_entry(request, arguments, failure, 0);
}

void remove_directory(Request& request, const nfs3::DirectoryAndName& arguments,
                      nfs3::Change& failure) {
  remove_entry(request, arguments, failure, AT_REMOVEDIR);
}

void rename(Request& request, const nfs3::Rename::Arguments& arguments,
            nfs3::Rename::Failure& failure) {
  Parent from(request, arguments.from.directory, failure.from);
  Parent to(request, arguments.to.directory, failure.to);
  const Name old_name(arguments.from.name, Status::invalid);
  const Name new_name(arguments.to.name, Status::invalid);
  {
    const Caller::Impersonation as_caller(request.caller);
    require_may_replace(request, from.node, old_name);
    require_may_replace(request, to.node, new_name);
    request.exported.rename(from.node, old_name, to.node, new_name);
  }
  request.exported.sync(to.node);
  if (from.node.id != to.node.id) request.exported.sync(from.node);
  request.succeed(nfs3::Rename::Success{from.change.finish(), to.change.finish()});
}

}  // namespace keyhole::server
