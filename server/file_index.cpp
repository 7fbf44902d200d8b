#include "keyhole/server/file_index.hpp"

#include <ranges>
#include <vector>

namespace keyhole::server {

void FileIndex::remember(FileId file, FileId parent, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  Link& link = links_[file];
  link.parent = parent;
  link.name = name;
}

void FileIndex::forget(FileId file, FileId parent, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto link = links_.find(file);
  if (link != links_.end() && link->second.parent == parent && link->second.name == name) {
    links_.erase(link);
  }
}

std::optional<std::string> FileIndex::path_of(FileId file) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string_view> names;
  while (file != root_) {
    const auto link = links_.find(file);
    // Folders that were moved behind the server's back can leave a cycle.
    if (link == links_.end() || names.size() == links_.size()) return std::nullopt;
    names.emplace_back(link->second.name);
    file = link->second.parent;
  }
  std::string path = ".";
  for (const std::string_view name : std::views::reverse(names)) path.append("/").append(name);
  return path;
}

std::optional<FileId> FileIndex::parent_of(FileId file) const {
  if (file == root_) return root_;
  const std::scoped_lock lock(mutex_);
  const auto link = links_.find(file);
  if (link == links_.end()) return std::nullopt;
  return link->second.parent;
}

}  // namespace keyhole::server
