#pragma once

#include <functional>
#include <string>
#include <vector>

#include "keyhole/server/vfs/node.hpp"
#include "keyhole/server/vfs/os/coarse_time.hpp"
#include "keyhole/server/vfs/tree/file_index.hpp"

struct dirent;  // NOLINT(readability-identifier-naming)

namespace keyhole::server {

/// One pass over all that is beneath a root. It holds a few descriptors, however deep the tree is.
class TreeWalk {
 public:
  /// From best to worst.
  enum class Outcome : std::uint8_t {
    complete,
    disturbed,  ///< a folder changed before it was read, so a file may have moved out of the way
    outrun,     ///< a folder was gone when its turn came, and may have been moved
    abandoned,  ///< by the visitor, or after an error that may be transient
  };

  /// Returns whether to go on.
  using Visitor = std::function<bool(const FileIndex::Link&)>;

  TreeWalk(const Node& root, const FileSystem& system) : root_(root), system_(system) {}

  Outcome run(const Visitor& visit);
  /// For the visitor: the folders that lead to what it is being shown, from the top.
  std::vector<FileIndex::Link> trail() const;

 private:
  struct Folder {
    std::string name;
    IndexKey index_key{};
    io::FileDescriptor held;             // kept open, so that a rename does not hide what is below
    std::vector<std::string> unvisited;  // its subfolders
  };

  io::FileDescriptor open_latest() const;
  bool read(Folder& folder, const Visitor& visit);
  std::optional<IndexKey> examine(Folder& folder, int descriptor, const dirent& entry);
  void note_failure(int number);

  const Node& root_;
  const FileSystem& system_;
  CoarseTime start_ = CoarseTime::now();
  Outcome outcome_ = Outcome::complete;
  std::vector<Folder> folders_;  // from the root to the one that is being read
};

}  // namespace keyhole::server
