#pragma once

#include <unordered_set>

#include "keyhole/client/tools/copy/context.hpp"
#include "keyhole/client/tools/copy/leftovers.hpp"
#include "keyhole/client/tools/remote.hpp"

namespace keyhole::tools {

/// The paths from the top that only the target had when the source was copied.
/// No other may be deleted, however the source has changed since. They are held as hashes.
class Extras {
 public:
  void add(const std::string& relative) { hashes_.insert(std::hash<std::string>()(relative)); }
  bool contains(const std::string& relative) const {
    return hashes_.contains(std::hash<std::string>()(relative));
  }
  bool empty() const noexcept { return hashes_.empty(); }

 private:
  std::unordered_set<std::size_t> hashes_;
};

/// Removes what `sync --delete` finds only in the target, but for what is excluded, and never the
/// source itself.
class Deletion {
 public:
  /// `top` must outlive it.
  Deletion(CopyContext& context, const Original& top) : context_(context), top_(top) {}

  /// `relative` is its path from the top. A failure is reported, and `is_gone` then cleared.
  io::Task<> remove(Place place, Entry entry, std::string relative, WalkDepth depth, bool& is_gone);
  /// The same for what is left in `folder`, several files at a time. Returns whether all are gone.
  io::Task<bool> remove_all(Place folder, Leftovers& entries, std::string relative,
                            WalkDepth depth);

 private:
  io::Task<> try_to_remove(const Place& place, Entry& entry, const std::string& relative,
                           WalkDepth depth, bool& is_gone);
  io::Task<bool> empty(const Place& place, Entry& entry, const std::string& relative,
                       WalkDepth above);

  CopyContext& context_;
  const Original& top_;
};

}  // namespace keyhole::tools
