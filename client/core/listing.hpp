#pragma once

#include <optional>
#include <unordered_set>

#include "keyhole/client/session.hpp"

namespace keyhole::client {

/// A directory's entries, gathered in memory a page at a time. If the server rejects a cookie, the
/// listing restarts, and skips the names that it already has.
class Listing {
 public:
  explicit Listing(File directory) : directory_(std::move(directory)) {}

  bool complete() const noexcept { return complete_; }
  /// Makes one call, which may add nothing. Throws std::system_error, also if the listing seems to
  /// be endless.
  io::Task<> fetch(Session& session);

  std::vector<DirectoryEntry> entries;

 private:
  void add(DirectoryPage page);
  void restart();

  File directory_;
  DirectoryCursor next_;
  bool complete_ = false;
  std::size_t bytes_ = 0;
  int fruitless_restarts_ = 0;
  std::optional<std::unordered_set<std::string>> names_;  // once it has started again
};

}  // namespace keyhole::client
