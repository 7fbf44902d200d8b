#pragma once

#include <string>
#include <unordered_set>

namespace keyhole::tools {

/// A set of paths. It holds only their hashes, so that a long path costs no more than a short one.
class PathSet {
 public:
  void add(const std::string& path) { hashes_.insert(std::hash<std::string>()(path)); }
  bool contains(const std::string& path) const {
    return hashes_.contains(std::hash<std::string>()(path));
  }
  bool empty() const noexcept { return hashes_.empty(); }

 private:
  std::unordered_set<std::size_t> hashes_;
};

}  // namespace keyhole::tools
