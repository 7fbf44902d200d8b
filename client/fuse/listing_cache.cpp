#include "keyhole/client/fuse/listing_cache.hpp"

namespace keyhole::fuse {
namespace {

constexpr std::size_t most_names = 100'000;

std::size_t names_in(const client::Listing& listing) noexcept {
  return listing.entries.size() + 2;  // with the dots, so that an empty one counts
}

}  // namespace

ListingCache::Listing ListingCache::find(const Inode& directory) const {
  const auto found = by_directory_.find(directory.number);
  if (found == by_directory_.end()) return nullptr;
  const Entry& entry = *found->second;
  return entry.version == directory.version && clock_.now() < entry.until ? entry.listing : nullptr;
}

void ListingCache::add(const Inode& directory, std::uint64_t version, Listing listing,
                       TimePoint until) {
  if (const auto old = by_directory_.find(directory.number); old != by_directory_.end())
    drop(old->second);
  if (until <= clock_.now() || names_in(*listing) > most_names) return;
  names_ += names_in(*listing);
  by_directory_[directory.number] =
      entries_.insert(entries_.end(), {directory.number, version, std::move(listing), until});
  drop_expired();
}

void ListingCache::drop(Entries::iterator entry) {
  names_ -= names_in(*entry->listing);
  by_directory_.erase(entry->directory);
  entries_.erase(entry);
}

void ListingCache::drop_expired() {
  while (!entries_.empty() && (names_ > most_names || entries_.front().until <= clock_.now()))
    drop(entries_.begin());
  if (!entries_.empty()) sweep_.expire_after(entries_.front().until - clock_.now());
}

}  // namespace keyhole::fuse
