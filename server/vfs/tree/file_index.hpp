#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "keyhole/server/vfs/os/file_key.hpp"
#include "keyhole/server/vfs/util/bounded_map.hpp"

namespace keyhole::server {

/// The index's key for a file: its inode number if that is unique, since a directory can then be
/// indexed without a stat of each entry.
enum class IndexKey : std::uint64_t {};

inline IndexKey index_key_of(FileId file, const FileSystem& system) noexcept {
  return IndexKey{system.plain_inodes ? file.inode : file.inode ^ file.generation};
}

/// Maps each file to the names under which it was last seen, in bounded memory. It gives only
/// hints: what is found at a path must still be checked to be the right file. Thread-safe.
class FileIndex {
 public:
  struct Link {
    IndexKey file{};
    IndexKey parent{};
    std::string_view name;
  };

  /// Whether the file may still have the names that it was seen under before.
  enum class OtherNames : std::uint8_t { none, possible };

  FileIndex(IndexKey root, std::size_t bytes);

  void remember(const Link& link, OtherNames others);
  void forget(const Link& link);
  /// The file's known paths from the root, which is ".". The likeliest comes first.
  std::vector<std::string> paths_of(IndexKey file);

  void set_budget(std::size_t bytes);
  bool has_room() const;
  std::size_t size() const;

 private:
  struct ParentAndName {
    IndexKey parent{};
    std::string name;
  };
  using Places = boost::container::small_vector<ParentAndName, 1>;  // the latest first

  static std::size_t extra_memory(const Places& places);
  Places take_all_but(const Link& link);
  std::optional<std::string> path_of(const ParentAndName& place);

  IndexKey root_;
  mutable std::mutex mutex_;
  BoundedMap<IndexKey, Places> places_;
};

}  // namespace keyhole::server
