#include <fcntl.h>
#include <unistd.h>

#include "keyhole/server/nfs3/procedures.hpp"
#include "keyhole/server/vfs/provisional_entry.hpp"

namespace keyhole::server {
namespace {

using nfs3::Status;

// A directory whose entries the caller may change.
Node changeable(const Request& request, Node node, nfs3::WccData& record) {
  record.after = request.attributes_of(node);
  Node directory = as_directory(std::move(node));
  request.require_writable();
  const Credentials::Impersonation as_caller(request.caller);
  request.caller.require_access(directory, W_OK | X_OK);
  return directory;
}

void remove_entry(Request& request, std::string_view text, nfs3::WccData& record, int flags) {
  const Name name(text, Status::invalid);
  const Node directory = changeable(request, request.find_subject(), record);
  {
    const Credentials::Impersonation as_caller(request.caller);
    Node victim = request.exported.tree.child_of(directory, name);
    request.caller.require_may_unlink(directory, victim);
    const WccRecorder recorder(request.exported, directory, record);
    request.exported.tree.remove(directory, name, victim, flags);
  }
  request.exported.syncer.sync(directory);
  request.succeed(record);
}

// What the kernel checks for a privileged server.
void require_may_rename(const Request& request, const Node& from, const Name& old_name,
                        const Node& to, const Name& new_name) {
  Tree& tree = request.exported.tree;
  const Node moved = tree.child_of(from, old_name);
  request.caller.require_may_unlink(from, moved);
  if (moved.is_directory() && from.id() != to.id()) request.caller.require_mode(moved, W_OK);
  try {
    request.caller.require_may_unlink(to, tree.child_of(to, new_name));
  } catch (const FsError& refusal) {
    if (refusal.status() != Status::not_found) throw;
  }
}

}  // namespace

void lookup(Request& request, const nfs3::DirectoryAndName& arguments,
            nfs3::OnlyAttributes& failure) {
  const Node directory = as_directory(request.find_subject());
  failure.attributes = request.attributes_of(directory);
  const auto answer = [&](const Node& found) {
    request.succeed(nfs3::Lookup::Success{request.exported.handle_of(found),
                                          request.attributes_of(found), failure.attributes});
  };
  {
    const Credentials::Impersonation as_caller(request.caller);
    request.caller.require_access(directory, X_OK);
    if (arguments.name == ".") return answer(directory);
    if (arguments.name != "..") {
      return answer(
          request.exported.tree.child_of(directory, Name(arguments.name, Status::invalid)));
    }
  }
  answer(request.exported.tree.parent_of(directory));
}

void read_link(Request& request, const nfs3::OnFile& /*arguments*/, nfs3::OnlyAttributes& failure) {
  const Node link = request.find_subject();
  failure.attributes = request.attributes_of(link);
  require(link.is_link(), Status::invalid);
  std::array<char, nfs3::max_path> target{};
  const auto size = static_cast<std::size_t>(
      check(::readlinkat(link.descriptor.get(), "", target.data(), target.size())));
  request.succeed(nfs3::ReadLink::Success{failure.attributes}, size);
  request.call.put_payload(std::as_bytes(std::span(target).first(size)));
}

void remove(Request& request, const nfs3::DirectoryAndName& arguments, nfs3::WccData& record) {
  remove_entry(request, arguments.name, record, 0);
}

void remove_directory(Request& request, const nfs3::DirectoryAndName& arguments,
                      nfs3::WccData& record) {
  remove_entry(request, arguments.name, record, AT_REMOVEDIR);
}

void rename(Request& request, const nfs3::Rename::Arguments& arguments,
            nfs3::Rename::Failure& record) {
  const Node from = changeable(request, request.find_subject(), record.from);
  const Node to = changeable(request, request.find(arguments.to.directory), record.to);
  const Name old_name(arguments.from.name, Status::invalid);
  const Name new_name(arguments.to.name, Status::invalid);
  const bool same_directory = from.id() == to.id();
  if (!Credentials::server_is_privileged())
    require_may_rename(request, from, old_name, to, new_name);
  {
    const Credentials::Impersonation as_caller(request.caller);
    const WccRecorder leaving(request.exported, from, record.from);
    std::optional<WccRecorder> arriving;
    if (!same_directory) arriving.emplace(request.exported, to, record.to);
    request.exported.tree.rename(from, old_name, to, new_name);
  }
  if (same_directory) record.to = record.from;
  request.exported.syncer.sync(to);
  if (!same_directory) request.exported.syncer.sync(from);
  request.succeed(record);
}

void link(Request& request, const nfs3::Link::Arguments& arguments, nfs3::Link::Failure& record) {
  const Node directory =
      changeable(request, request.find(arguments.where.directory), record.directory);
  Node file = request.find_subject();
  record.file = request.attributes_of(file);
  require(!file.is_directory(), Status::is_a_directory);
  const Name name(arguments.where.name, Status::exists);
  request.caller.require_may_link(file);
  {
    const Credentials::Impersonation as_caller(request.caller);
    const WccRecorder recorder(request.exported, directory, record.directory);
    request.exported.tree.link(file, directory, name);
  }
  ProvisionalEntry entry(request.exported, directory, name, file.id(), record.directory);
  if (file.is_regular()) request.exported.syncer.sync(file);
  request.exported.syncer.sync(directory);
  entry.keep();
  if (file.refresh()) record.file = request.attributes_of(file);
  request.succeed(record);
}

}  // namespace keyhole::server
