#pragma once

#include "keyhole/client/tools/copy/context.hpp"

namespace keyhole::tools {

/// Finds where the source and the target of a copy are one folder. Their paths cannot tell, since a
/// server may be exporting the very folder that is being read or filled.
class Overlap {
 public:
  /// `top` is the source, and must outlive it.
  Overlap(CopyContext& context, const Original& top) : context_(context), top_(top) {}

  /// These note a folder that the copy writes into.
  io::Task<> add_target(FolderPointer folder, std::string path);
  void add_target(Place inside, const FileInfo& info) {
    targets_.emplace_back(std::move(inside), info);
  }
  /// Throws SourceError if this folder of the source is one of those.
  io::Task<> refuse_if_target(Folder& source, const FileInfo& info) const;
  /// The same if the path of `inside`, which is one of those, shows that the copy would come to it.
  io::Task<> refuse_if_inside_source(const Place& inside) const;
  /// Whether `inside` is a place in the top of the source. `info` is that of its folder.
  io::Task<bool> is_source(const Place& inside, const FileInfo& info) const;

 private:
  io::Task<std::optional<Original>> follow(std::span<const std::string> way) const;

  CopyContext& context_;
  const Original& top_;
  std::vector<std::pair<Place, FileInfo>> targets_;
};

}  // namespace keyhole::tools
