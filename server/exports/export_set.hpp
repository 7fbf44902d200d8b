#pragma once

#include <list>
#include <unordered_map>

#include "keyhole/server/exports/export.hpp"

namespace keyhole::server {

/// All of a server's exports. It does not change once it is made.
class ExportSet : NonMovable {
 public:
  struct Target {
    Export* exported;
    FileKey file;
  };

  /// Throws std::system_error.
  ExportSet(const std::vector<ExportConfig>& configs, Storage storage);

  /// Nothing, if the handle is not one of ours, or its export is gone.
  std::optional<Target> resolve(const nfs3::FileHandle& handle) const noexcept;
  /// Whether any export has a rule for the client.
  bool admits(const io::Address& client) const noexcept;

  std::size_t size() const noexcept { return exports_.size(); }
  auto begin() noexcept { return exports_.begin(); }
  auto end() noexcept { return exports_.end(); }

 private:
  HandleSealer sealer_;
  std::list<Export> exports_;
  std::unordered_map<ExportId, Export*> by_id_;
};

}  // namespace keyhole::server
