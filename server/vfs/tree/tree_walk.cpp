#include "keyhole/server/vfs/tree/tree_walk.hpp"

#include <algorithm>

#include "keyhole/server/vfs/os/beneath.hpp"
#include "keyhole/server/vfs/os/directory_reader.hpp"

namespace keyhole::server {
namespace {

constexpr std::size_t most_held = 16;

}  // namespace

TreeWalk::Outcome TreeWalk::run(const Visitor& visit) {
  try {
    if (!read(folders_.emplace_back(Folder{"."}), visit)) return Outcome::abandoned;
    while (!folders_.empty()) {
      std::vector<std::string>& unvisited = folders_.back().unvisited;
      if (unvisited.empty()) {
        folders_.pop_back();
        continue;
      }
      Folder next{std::move(unvisited.back())};
      unvisited.pop_back();
      if (!read(folders_.emplace_back(std::move(next)), visit)) return Outcome::abandoned;
    }
  } catch (const std::exception&) {
    return Outcome::abandoned;
  }
  return outcome_;
}

std::vector<FileIndex::Link> TreeWalk::trail() const {
  std::vector<FileIndex::Link> steps;
  for (std::size_t depth = 1; depth < folders_.size(); ++depth) {
    steps.push_back(
        {folders_[depth].index_key, folders_[depth - 1].index_key, folders_[depth].name});
  }
  return steps;
}

io::FileDescriptor TreeWalk::open_latest() const {
  int base = root_.descriptor.get();
  std::string path;
  for (const Folder& folder : folders_) {
    path.append(path.empty() ? "" : "/").append(folder.name);
    if (!folder.held) continue;
    base = folder.held.get();
    path.clear();
  }
  return open_beneath(base, path, O_RDONLY | O_DIRECTORY);
}

bool TreeWalk::read(Folder& folder, const Visitor& visit) {
  io::FileDescriptor opened = open_latest();
  if (!opened) {
    note_failure(errno);
    return true;
  }
  Node node(std::move(opened), {}, system_);
  if (node.status.st_dev != root_.status.st_dev) return true;
  folder.index_key = index_key_of(node.id(), system_);

  DirectoryReader reader(
      io::FileDescriptor(check(::fcntl(node.descriptor.get(), F_DUPFD_CLOEXEC, 0))));
  while (const dirent* entry = reader.next()) {
    const std::optional<IndexKey> index_key = examine(folder, node.descriptor.get(), *entry);
    if (index_key &&
        !visit({*index_key, folder.index_key, static_cast<const char*>(entry->d_name)}))
      return false;
  }
  if (!node.refresh() || start_.may_precede_change_of(node.status))
    outcome_ = std::max(outcome_, Outcome::disturbed);
  if (folders_.size() <= most_held) folder.held = std::move(node.descriptor);
  return true;
}

// Returns the entry's key, and queues the entry for a visit if it is a folder.
std::optional<IndexKey> TreeWalk::examine(Folder& folder, int descriptor, const dirent& entry) {
  const char* const name = static_cast<const char*>(entry.d_name);
  if (is_dot(name)) return std::nullopt;
  if (system_.plain_inodes && entry.d_type != DT_UNKNOWN) {
    if (entry.d_type == DT_DIR) folder.unvisited.emplace_back(name);
    return index_key_of({entry.d_ino}, system_);
  }
  io::FileDescriptor opened = open_beneath(descriptor, name);
  if (!opened) {
    note_failure(errno);
    return std::nullopt;
  }
  const Node child(std::move(opened), {}, system_);
  if (child.is_directory()) folder.unvisited.emplace_back(name);
  return index_key_of(child.id(), system_);
}

// A folder that the server may not read, or another file system, holds nothing that it could serve.
void TreeWalk::note_failure(int number) {
  if (number == EACCES || number == EXDEV) return;
  outcome_ = std::max(outcome_, leads_nowhere(number) ? Outcome::outrun : Outcome::abandoned);
}

}  // namespace keyhole::server
