#pragma once

#include <list>
#include <unordered_map>

#include "keyhole/client/core/listing.hpp"
#include "keyhole/client/fuse/inodes.hpp"

namespace keyhole::fuse {

/// Whole listings that were fetched lately. One is used again only while its directory is
/// unchanged, and only until the kernel drops the attributes that came with it, since fetching
/// those one by one would cost more than a new listing.
class ListingCache : NonMovable {
 public:
  using Listing = std::shared_ptr<client::Listing>;

  explicit ListingCache(Clock& clock) : clock_(clock), sweep_(clock, [this] { drop_expired(); }) {}

  /// Null if there is none.
  Listing find(const Inode& directory) const;
  /// `version` is the directory's from before the listing's first call.
  void add(const Inode& directory, std::uint64_t version, Listing listing, TimePoint until);

 private:
  struct Entry {
    fuse_ino_t directory = 0;
    std::uint64_t version = 0;
    Listing listing;
    TimePoint until;
  };
  using Entries = std::list<Entry>;

  void drop(Entries::iterator entry);
  void drop_expired();

  Clock& clock_;
  Entries entries_;  // the oldest first
  std::unordered_map<fuse_ino_t, Entries::iterator> by_directory_;
  std::size_t names_ = 0;
  Timer sweep_;
};

}  // namespace keyhole::fuse
