#pragma once

#include <functional>
#include <string>
#include <vector>

#include "keyhole/server/files/coarse_time.hpp"
#include "keyhole/server/files/file_index.hpp"
#include "keyhole/server/files/node.hpp"

namespace keyhole::server {

/// One pass over all that is beneath a root. It holds one descriptor, however deep the tree is.
class TreeWalk {
 public:
  enum class Outcome : std::uint8_t {
    complete,
    disturbed,  ///< a folder changed before it was read, so a file may have moved out of the way
    abandoned,  ///< by the visitor, or after an error that may pass
  };

  /// Returns whether to go on.
  using Visitor = std::function<bool(const FileIndex::Sighting&)>;

  TreeWalk(const Node& root, const FileSystem& system) : root_(root), system_(system) {}

  Outcome run(const Visitor& visit);
  /// For the visitor: the folders that lead to what it is being shown, from the top.
  std::vector<FileIndex::Sighting> trail() const;

 private:
  struct Folder {
    std::string name;
    std::uint64_t inode = 0;
    std::vector<std::string> unvisited;  // its subfolders
  };

  bool read(Folder& folder, const Visitor& visit);
  std::string path() const;

  const Node& root_;
  const FileSystem& system_;
  CoarseTime start_ = CoarseTime::now();
  bool disturbed_ = false;
  std::vector<Folder> folders_;  // from the root to the one that is being read
};

}  // namespace keyhole::server
