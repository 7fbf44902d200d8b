#include "keyhole/server/vfs/tree/file_index.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

namespace keyhole::server {
namespace {

// How many of a file's hard links are remembered. Losing all of them only costs a rescan.
constexpr std::size_t most_places = 4;

}  // namespace

FileIndex::FileIndex(IndexKey root, std::size_t bytes)
    : root_(root), places_(bytes, extra_memory) {}

void FileIndex::remember(const Link& link, OtherNames others) {
  const std::scoped_lock lock(mutex_);
  Places places = others == OtherNames::possible ? take_all_but(link) : Places();
  if (places.size() == most_places) places.pop_back();
  places.insert(places.begin(), {link.parent, std::string(link.name)});
  places_.put(link.file, std::move(places));
}

void FileIndex::forget(const Link& link) {
  const std::scoped_lock lock(mutex_);
  Places places = take_all_but(link);
  if (!places.empty()) places_.put(link.file, std::move(places));
}

std::vector<std::string> FileIndex::paths_of(IndexKey file) {
  if (file == root_) return {"."};
  const std::scoped_lock lock(mutex_);
  const Places* found = places_.find(file);
  std::vector<std::string> paths;
  for (const ParentAndName& place :
       found != nullptr ? *found : Places()) {  // a copy: find() moves entries
    if (auto path = path_of(place)) paths.push_back(std::move(*path));
  }
  return paths;
}

void FileIndex::set_budget(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  places_.set_budget(bytes);
}

bool FileIndex::has_room() const {
  const std::scoped_lock lock(mutex_);
  return places_.has_room();
}

std::size_t FileIndex::size() const {
  const std::scoped_lock lock(mutex_);
  return places_.size();
}

std::size_t FileIndex::extra_memory(const Places& places) {
  constexpr std::size_t longest_in_place = 15;
  constexpr std::size_t malloc_overhead = 24;
  std::size_t bytes = places.size() > 1 ? most_places * sizeof(ParentAndName) : 0;
  for (const ParentAndName& place : places) {
    if (place.name.size() > longest_in_place) bytes += place.name.size() + malloc_overhead;
  }
  return bytes;
}

FileIndex::Places FileIndex::take_all_but(const Link& link) {
  Places places = places_.take(link.file).value_or(Places());
  const auto same = std::ranges::find_if(places, [&](const ParentAndName& place) {
    return place.parent == link.parent && place.name == link.name;
  });
  if (same != places.end()) places.erase(same);
  return places;
}

std::optional<std::string> FileIndex::path_of(const ParentAndName& place) {
  std::vector<std::string> names{place.name};
  // Renames outside the server can leave a cycle in the index. Brent's algorithm detects it.
  IndexKey landmark = root_;
  for (IndexKey folder = place.parent; folder != root_;) {
    const Places* above = places_.find(folder);
    if (above == nullptr || folder == landmark) return std::nullopt;
    if (std::has_single_bit(names.size())) landmark = folder;
    names.push_back(above->front().name);
    folder = above->front().parent;
  }
  std::string path = ".";
  for (const std::string& name : std::views::reverse(names)) path.append("/").append(name);
  return path;
}

}  // namespace keyhole::server
