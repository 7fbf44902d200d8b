#include "keyhole/server/vfs/names.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "keyhole/server/vfs/fs_error.hpp"
#include "keyhole/server/vfs/provisional_entry.hpp"

namespace keyhole::server {
namespace {

// Makes the checks that the kernel would make for a privileged server.
void require_may_rename(FsContext context, const Node& from, const Name& old_name, const Node& to,
                        const Name& new_name) {
  Tree& tree = context.volume.tree;
  const Node moved = tree.child_of(from, old_name);
  context.caller.require_may_unlink(from, moved);
  if (moved.is_directory() && from.id() != to.id()) context.caller.require_mode(moved, W_OK);
  try {
    context.caller.require_may_unlink(to, tree.child_of(to, new_name));
  } catch (const FsError& error) {
    if (error.number() != ENOENT) throw;
  }
}

}  // namespace

Node find_entry(FsContext context, const Node& directory, std::string_view name) {
  Tree& tree = context.volume.tree;
  {
    const Credentials::Impersonation as_caller(context.caller);
    // An open checks the right to search, except that FUSE may answer it from its cache.
    const bool open_checks = tree.file_system().local && !is_dot(name) && name.size() <= NAME_MAX;
    open_checks ? context.caller.require_mode(directory, X_OK)
                : context.caller.require_access(directory, X_OK);
    if (!is_dot(name)) return tree.child_of(directory, Name(name, EINVAL));
  }
  return name == "." ? tree.find(directory.key) : tree.parent_of(directory);
}

std::string target_of(const Node& link) {
  require(link.is_link(), EINVAL);
  std::array<char, PATH_MAX> target{};
  const ssize_t size = check(::readlinkat(link.descriptor.get(), "", target.data(), target.size()));
  return {target.data(), static_cast<std::size_t>(size)};
}

ChangingDirectory::ChangingDirectory(FsContext context, Node found, Wcc& record)
    : node(std::move(found)), wcc(record) {
  wcc.after = node.status;
  require(node.is_directory(), ENOTDIR);
  context.caller.require_writable();
  const Credentials::Impersonation as_caller(context.caller);
  context.caller.require_access(node, W_OK | X_OK);
}

void remove_entry(FsContext context, const ChangingDirectory& directory, const Name& name,
                  std::optional<int> flags) {
  Volume& volume = context.volume;
  {
    const Credentials::Impersonation as_caller(context.caller);
    Node victim = volume.tree.child_of(directory.node, name);
    context.caller.require_may_unlink(directory.node, victim);
    WccRecorder recorder(volume.changes, directory.node, directory.wcc);
    volume.tree.remove(directory.node, name, victim,
                       flags.value_or(victim.is_directory() ? AT_REMOVEDIR : 0));
    recorder.note_change();
  }
  volume.syncer.sync(directory.node);
}

void rename_entry(FsContext context, const ChangingDirectory& from, const Name& old_name,
                  const ChangingDirectory& to, const Name& new_name) {
  Volume& volume = context.volume;
  const bool same_directory = from.node.id() == to.node.id();
  if (!Credentials::server_is_privileged())
    require_may_rename(context, from.node, old_name, to.node, new_name);
  {
    const Credentials::Impersonation as_caller(context.caller);
    WccRecorder leaving(volume.changes, from.node, from.wcc);
    std::optional<WccRecorder> arriving;
    if (!same_directory) arriving.emplace(volume.changes, to.node, to.wcc);
    if (volume.tree.rename(from.node, old_name, to.node, new_name)) {
      leaving.note_change();
      if (arriving) arriving->note_change();
    }
  }
  if (same_directory) to.wcc = from.wcc;
  volume.syncer.sync(to.node);
  if (!same_directory) volume.syncer.sync(from.node);
}

void link_entry(FsContext context, Node& file, const ChangingDirectory& directory,
                const Name& name) {
  Volume& volume = context.volume;
  context.caller.require_may_link(file);
  {
    const Credentials::Impersonation as_caller(context.caller);
    WccRecorder recorder(volume.changes, directory.node, directory.wcc);
    volume.tree.link(file, directory.node, name);
    recorder.note_change();
  }
  ProvisionalEntry entry(volume, directory.node, name, file.id(), directory.wcc);
  file.is_regular() ? volume.syncer.sync(file, directory.node) : volume.syncer.sync(directory.node);
  entry.keep();
  file.refresh();
  volume.changes.attributes->note_change(file.id(), file.status);
}

}  // namespace keyhole::server
