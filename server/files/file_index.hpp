#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "keyhole/server/files/bounded_map.hpp"
#include "keyhole/server/files/file_key.hpp"

namespace keyhole::server {

/// What the index knows a file by: its inode number where that will do, since a directory can then
/// be read without looking at each file in it.
enum class Slot : std::uint64_t {};

inline Slot slot_of(FileId file, const FileSystem& system) noexcept {
  return Slot{system.plain_inodes ? file.inode : file.inode ^ file.generation};
}

/// Where each file was last seen, in bounded memory. It is only a guide: what is found there must
/// still be checked to be the file that was wanted. Thread-safe.
class FileIndex {
 public:
  struct Sighting {
    Slot file{};
    Slot parent{};
    std::string_view name;
  };

  /// Whether the file may still have the names that it was seen under before.
  enum class OtherNames : std::uint8_t { none, possible };

  FileIndex(Slot root, std::size_t bytes);

  void remember(const Sighting& sighting, OtherNames others);
  void forget(const Sighting& sighting);
  /// From the root, which is ".". The likeliest comes first.
  std::vector<std::string> paths_of(Slot file);

  bool has_room() const;
  std::size_t size() const;

 private:
  struct Place {
    Slot parent{};
    std::string name;
  };
  using Places = boost::container::small_vector<Place, 1>;  // the latest first

  static std::size_t extra_memory(const Places& places);
  Places take_all_but(const Sighting& sighting);
  std::optional<std::string> path_of(const Place& place);

  Slot root_;
  mutable std::mutex mutex_;
  BoundedMap<Slot, Places> places_;
};

}  // namespace keyhole::server
