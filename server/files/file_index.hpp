#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "keyhole/server/files/bounded_map.hpp"

namespace keyhole::server {

/// Where each inode was last seen, in bounded memory. It is only a guide: what is found there must
/// still be checked to be the file that was wanted. Thread-safe.
class FileIndex {
 public:
  struct Sighting {
    std::uint64_t inode = 0;
    std::uint64_t parent = 0;
    std::string_view name;
  };

  /// Whether the file may still have the names that it was seen under before.
  enum class OtherNames : std::uint8_t { none, possible };

  FileIndex(std::uint64_t root, std::size_t bytes);

  void remember(const Sighting& sighting, OtherNames others);
  void forget(const Sighting& sighting);
  /// From the root, which is ".". The likeliest comes first.
  std::vector<std::string> paths_of(std::uint64_t inode);

  bool has_room() const;
  std::size_t size() const;

 private:
  struct Place {
    std::uint64_t parent = 0;
    std::string name;
  };
  using Places = boost::container::small_vector<Place, 1>;  // the latest first

  static std::size_t extra_memory(const Places& places);
  Places take_all_but(const Sighting& sighting);
  std::optional<std::string> path_of(const Place& place);

  std::uint64_t root_;
  mutable std::mutex mutex_;
  BoundedMap<std::uint64_t, Places> places_;
};

}  // namespace keyhole::server
