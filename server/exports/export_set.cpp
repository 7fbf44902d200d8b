#include "keyhole/server/exports/export_set.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"

namespace keyhole::server {

ExportSet::ExportSet(const std::vector<ExportConfig>& configs, Storage storage)
    : sealer_(storage.key) {
  if (configs.empty()) throw_error(Errc::invalid_option, "there is nothing to export");
  storage.index_memory /= configs.size();
  for (const ExportConfig& config : configs) {
    Export& added = exports_.emplace_back(config, storage);
    if (!by_id_.emplace(added.id(), &added).second) {
      throw_error(Errc::invalid_option,
                  added.path().string() + " has the path or the fsid of another export");
    }
  }
}

std::optional<ExportSet::Target> ExportSet::resolve(const nfs3::FileHandle& handle) const noexcept {
  const auto contents = sealer_.unseal(handle);
  const auto found = contents ? by_id_.find(contents->export_id) : by_id_.end();
  if (found == by_id_.end()) return std::nullopt;
  return Target{found->second, contents->file};
}

bool ExportSet::admits(const io::Address& client) const noexcept {
  return std::ranges::any_of(exports_,
                             [&](const Export& one) { return one.options_for(client) != nullptr; });
}

}  // namespace keyhole::server
