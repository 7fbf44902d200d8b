#include "keyhole/server/exports/export_set.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"

namespace keyhole::server {
namespace {

namespace fs = std::filesystem;

fs::path real_path_of(const fs::path& directory) {
  std::error_code error;
  fs::path real = fs::canonical(directory, error);
  if (error) throw_if(in_context("cannot export " + directory.string(), error));
  return real;
}

}  // namespace

ExportSet::ExportSet(const std::vector<ExportConfig>& configs, Storage storage,
                     const ExportSet* previous)
    : sealer_(storage.key) {
  if (configs.empty()) throw_error(Errc::invalid_option, "there is nothing to export");
  storage.index_memory /= configs.size();
  for (const ExportConfig& config : configs) {
    const fs::path path = real_path_of(config.directory);
    const ExportId id{hash(config.fsid.empty() ? path.native() : "fsid=" + config.fsid)};
    if (!by_id_.emplace(id, exports_.size()).second)
      throw_error(Errc::invalid_option,
                  path.string() + " has the path or the fsid of another export");
    const Export* const before = previous != nullptr ? previous->find(id) : nullptr;
    exports_.emplace_back(config, before != nullptr && before->volume()->path() == path
                                      ? before->volume()
                                      : std::make_shared<Volume>(path, id, storage));
  }
}

const Export* ExportSet::find(ExportId id) const noexcept {
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? &exports_[found->second] : nullptr;
}

std::optional<ExportSet::Target> ExportSet::resolve(
    std::span<const std::byte> handle) const noexcept {
  const auto contents = sealer_.unseal(handle);
  const Export* const exported = contents ? find(contents->export_id) : nullptr;
  if (exported == nullptr) return std::nullopt;
  return Target{exported, contents->file};
}

bool ExportSet::admits(const io::Address& client) const noexcept {
  return std::ranges::any_of(exports_,
                             [&](const Export& one) { return one.options_for(client) != nullptr; });
}

}  // namespace keyhole::server
