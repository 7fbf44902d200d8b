#pragma once

#include "keyhole/client/tools/copy/context.hpp"
#include "keyhole/client/tools/copy/leftovers.hpp"
#include "keyhole/client/tools/copy/overlap.hpp"
#include "keyhole/client/tools/remote.hpp"

namespace keyhole::tools {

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
  Overlap overlap_{context_, top_};
};

}  // namespace keyhole::tools
