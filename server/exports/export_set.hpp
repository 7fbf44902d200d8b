#pragma once

#include <unordered_map>
#include <vector>

#include "keyhole/server/exports/export.hpp"

namespace keyhole::server {

/// An immutable snapshot of all of a server's exports. A new set replaces it as a whole, while the
/// calls in progress keep the old one.
class ExportSet : NonMovable {
 public:
  struct Target {
    const Export* exported;
    FileKey file;
  };

  /// An export that `previous` has too keeps its volume, and so its write verifier. It may block.
  /// Throws std::system_error.
  ExportSet(const std::vector<ExportConfig>& configs, Storage storage,
            const ExportSet* previous = nullptr);

  /// Nothing, if the handle is not one of ours, or its export is gone.
  std::optional<Target> resolve(std::span<const std::byte> handle) const noexcept;
  /// Whether any export has a rule for the client.
  bool admits(const io::Address& client) const noexcept;

  std::size_t size() const noexcept { return exports_.size(); }
  auto begin() const noexcept { return exports_.begin(); }
  auto end() const noexcept { return exports_.end(); }

 private:
  const Export* find(ExportId id) const noexcept;

  HandleSealer sealer_;
  std::vector<Export> exports_;
  std::unordered_map<ExportId, std::size_t> by_id_;
};

using ExportSnapshot = std::shared_ptr<const ExportSet>;

}  // namespace keyhole::server
