#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "keyhole/registration/clock.hpp"
#include "keyhole/server/vfs/tree/tree_walk.hpp"

namespace keyhole::server {

/// Searches an export for files that the index has lost: after a restart, or a rename on the
/// server. One walk serves all who are waiting, and walks take at most half of the time.
/// Thread-safe.
class Rescanner : NonMovable {
 public:
  enum class Result : std::uint8_t {
    seen,  ///< the file, or one with the same IndexKey, is in the index now
    absent,
    pending,  ///< the search goes on, and a later call will get its result
  };

  Rescanner(const Node& root, const FileSystem& system, FileIndex& index)
      : root_(root), system_(system), index_(index) {}

  /// Waits for a second at most.
  Result search(FileId file);
  /// Records that the file is gone, so that no search is made for it.
  void note_deleted(FileId file);
  std::uint64_t walks() const;

 private:
  struct Search {
    Result result = Result::pending;
    std::uint64_t first_walk = 0;  // that started after the search did
    TimePoint deadline;
  };

  void walk_when_wanted(const std::stop_token& stop);
  bool on_link(const TreeWalk& walk, const FileIndex::Link& link);
  bool has_looked_enough(const Search& search, TreeWalk::Outcome outcome) const;
  void conclude(TreeWalk::Outcome outcome, Duration took);

  const Node& root_;
  const FileSystem& system_;
  FileIndex& index_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::pair<IndexKey, FileId>, std::shared_ptr<Search>> searches_;
  BoundedMap<FileId, TimePoint, FileId::Hash> absent_until_{8U << 20U};
  std::uint64_t walks_ = 0;
  std::optional<TimePoint> walking_since_;
  std::jthread thread_;  // started by the first search
};

}  // namespace keyhole::server
