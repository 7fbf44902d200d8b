#include "keyhole/server/files/tree_walk.hpp"

#include "keyhole/server/files/beneath.hpp"
#include "keyhole/server/files/directory_reader.hpp"

namespace keyhole::server {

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
  return disturbed_ ? Outcome::disturbed : Outcome::complete;
}

std::vector<FileIndex::Sighting> TreeWalk::trail() const {
  std::vector<FileIndex::Sighting> steps;
  for (std::size_t depth = 1; depth < folders_.size(); ++depth) {
    steps.push_back({folders_[depth].inode, folders_[depth - 1].inode, folders_[depth].name});
  }
  return steps;
}

bool TreeWalk::read(Folder& folder, const Visitor& visit) {
  io::FileDescriptor opened = open_beneath(root_.descriptor.get(), path(), O_RDONLY | O_DIRECTORY);
  if (!opened) {
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) return false;
    disturbed_ = disturbed_ || (leads_nowhere(errno) && errno != EXDEV);
    return true;
  }
  DirectoryReader reader(std::move(opened));
  struct stat status{};
  check(::fstat(reader.descriptor(), &status));
  if (status.st_dev != root_.status.st_dev) return true;
  folder.inode = status.st_ino;

  while (const dirent* entry = reader.next()) {
    const char* const name = static_cast<const char*>(entry->d_name);
    if (is_dot(name)) continue;
    struct stat child{};
    child.st_ino = entry->d_ino;
    child.st_mode = DTTOIF(mode_t{entry->d_type});
    if ((!system_.lists_true_inodes || entry->d_type == DT_UNKNOWN) &&
        ::fstatat(reader.descriptor(), name, &child, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) != 0) {
      continue;
    }
    // Whatever is mounted on a folder has an inode number of another file system.
    if (S_ISDIR(child.st_mode) && child.st_dev != 0 && child.st_dev != status.st_dev) continue;
    if (S_ISDIR(child.st_mode)) folder.unvisited.emplace_back(name);
    if (!visit({child.st_ino, folder.inode, name})) return false;
  }
  check(::fstat(reader.descriptor(), &status));
  disturbed_ = disturbed_ || start_.may_precede_change_of(status);
  return true;
}

std::string TreeWalk::path() const {
  std::string joined;
  for (const Folder& folder : folders_)
    joined.append(joined.empty() ? "" : "/").append(folder.name);
  return joined;
}

}  // namespace keyhole::server
