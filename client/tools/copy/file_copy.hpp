#pragma once

#include "keyhole/client/tools/copy/context.hpp"

namespace keyhole::tools {

/// The copy of one entry.
struct CopyStep {
  Original from;
  Place to;
  bool knows_old = false;
  std::optional<Entry> old{};      ///< what is in that place
  std::optional<Entry> partial{};  ///< a draft of this very source, which an earlier run has left
  /// Clears the place of what a rename cannot replace. It runs once the copy is whole, or in a dry
  /// run at once, to list what it would delete.
  std::function<io::Task<>()> make_room{};
};

/// Whether its size and its time say that `step.old` needs no data.
bool looks_current(const CopyStep& step);
/// Whether that is all that there is to ask, so that `sync` has nothing to do.
bool needs_nothing(const CopyContext& context, const CopyStep& step);

/// For anything but a folder.
io::Task<> copy_file(CopyContext& context, CopyStep step);

/// Reads a pipe or the like to its end, into a file on a server.
io::Task<> copy_from_stream(CopyContext& context, CopyStep step, int descriptor);

}  // namespace keyhole::tools
