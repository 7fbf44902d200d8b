#include "keyhole/server/vfs/listing.hpp"

#include <algorithm>

#include "keyhole/registration/clock.hpp"
#include "keyhole/server/vfs/os/beneath.hpp"
#include "keyhole/server/vfs/os/coarse_time.hpp"
#include "keyhole/server/vfs/os/directory_reader.hpp"

namespace keyhole::server {
namespace {

using Entry = Listing::Entry;

// A snapshot is kept so that a long listing does not read the whole directory for each reply.
constexpr std::size_t least_worth_keeping = 128;
constexpr std::size_t most_kept_entries = 500'000;  // besides the latest snapshot's
constexpr std::size_t most_snapshots = 64;

class NativeListing final : public Listing {
 public:
  NativeListing(io::FileDescriptor directory, std::uint64_t cookie)
      : reader_(std::move(directory), cookie) {}

  std::optional<Entry> next() override {
    const dirent* entry = reader_.next();
    if (entry == nullptr) return std::nullopt;
    return Entry{entry->d_ino, static_cast<const char*>(entry->d_name),
                 static_cast<std::uint64_t>(entry->d_off)};
  }

 private:
  DirectoryReader reader_;
};

}  // namespace

struct Lister::Snapshot {
  struct Item {
    std::uint64_t cookie = 0;
    std::uint64_t inode = 0;
    std::string name;
  };

  FileId directory;
  timespec changed{};  // ctime; zero if a change in the same tick could go unnoticed
  // Until then a listing in progress may use an outdated snapshot, to keep its total cost linear.
  TimePoint usable_until;
  std::vector<Item> items;  // by cookie
};

class Lister::SortedListing final : public Listing {
 public:
  SortedListing(std::shared_ptr<const Snapshot> snapshot, std::uint64_t cookie)
      : snapshot_(std::move(snapshot)),
        next_(std::ranges::upper_bound(snapshot_->items, cookie, {}, &Snapshot::Item::cookie)) {}

  std::optional<Entry> next() override {
    if (next_ == snapshot_->items.end()) return std::nullopt;
    const Snapshot::Item& item = *next_++;
    return Entry{item.inode, item.name, item.cookie};
  }

 private:
  std::shared_ptr<const Snapshot> snapshot_;
  std::vector<Snapshot::Item>::const_iterator next_;
};

std::unique_ptr<Listing> Lister::open(const Node& directory, std::uint64_t cookie) {
  io::FileDescriptor opened = directory.reopen(O_RDONLY | O_DIRECTORY);  // which checks the rights
  if (stable_offsets_) return std::make_unique<NativeListing>(std::move(opened), cookie);
  std::shared_ptr<const Snapshot> snapshot = cookie != 0 ? cached(directory) : nullptr;
  if (!snapshot) snapshot = take_snapshot(directory, std::move(opened));
  return std::make_unique<SortedListing>(std::move(snapshot), cookie);
}

std::shared_ptr<const Lister::Snapshot> Lister::cached(const Node& directory) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(snapshots_, directory.id(), &Snapshot::directory);
  const timespec& changed = directory.status.st_ctim;
  if (found == snapshots_.end()) return nullptr;
  const bool current =
      (*found)->changed.tv_sec == changed.tv_sec && (*found)->changed.tv_nsec == changed.tv_nsec;
  if (!current && std::chrono::steady_clock::now() > (*found)->usable_until) return nullptr;
  snapshots_.splice(snapshots_.begin(), snapshots_, found);
  return *found;
}

std::shared_ptr<const Lister::Snapshot> Lister::take_snapshot(const Node& directory,
                                                              io::FileDescriptor opened) {
  const bool settled = !CoarseTime::now().may_precede_change_of(directory.status);
  auto snapshot = std::make_shared<Snapshot>(
      Snapshot{directory.id(), settled ? directory.status.st_ctim : timespec{}});
  const TimePoint start = std::chrono::steady_clock::now();
  DirectoryReader reader(std::move(opened));
  while (const dirent* entry = reader.next()) {
    const char* const name = static_cast<const char*>(entry->d_name);
    snapshot->items.push_back({cookie_of(name), entry->d_ino, name});
  }
  std::ranges::sort(snapshot->items, {}, &Snapshot::Item::cookie);
  snapshot->usable_until = start + (10 * (std::chrono::steady_clock::now() - start));
  if (snapshot->items.size() >= least_worth_keeping) keep(snapshot);
  return snapshot;
}

void Lister::keep(std::shared_ptr<const Snapshot> snapshot) {
  const std::scoped_lock lock(mutex_);
  std::size_t entries = 0;
  snapshots_.remove_if([&](const auto& kept) {
    return kept->directory == snapshot->directory ||
           (entries += kept->items.size()) > most_kept_entries;
  });
  if (snapshots_.size() == most_snapshots) snapshots_.pop_back();
  snapshots_.push_front(std::move(snapshot));
}

// The hash is keyed against chosen collisions, and positive, since clients use it as an offset.
std::uint64_t Lister::cookie_of(std::string_view name) const noexcept {
  constexpr std::uint64_t first_hashed = 3;
  return is_dot(name) ? name.size() : first_hashed + (hash(name, key_) >> 2U);
}

}  // namespace keyhole::server
