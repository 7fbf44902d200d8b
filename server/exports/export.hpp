#pragma once

#include "keyhole/server/config.hpp"
#include "keyhole/server/vfs/credentials.hpp"
#include "keyhole/server/vfs/volume.hpp"

namespace keyhole::server {

/// A volume, and the rules of who may use it.
class Export {
 public:
  /// Takes `config`'s rules.
  Export(const ExportConfig& config, std::shared_ptr<Volume> volume);

  const std::shared_ptr<Volume>& volume() const noexcept { return volume_; }
  /// The configured path, made absolute. Clients may mount this, or the volume's path.
  const std::filesystem::path& given_path() const noexcept { return given_path_; }
  /// The narrowest first.
  const std::vector<ExportRule>& rules() const noexcept { return rules_; }
  /// Null if no rule admits the client.
  const ExportOptions* options_for(const io::Address& client) const noexcept;

 private:
  std::shared_ptr<Volume> volume_;
  std::filesystem::path given_path_;
  std::vector<ExportRule> rules_;
};

/// The credentials that a call runs with, after root_squash or all_squash.
Credentials credentials_for(const rpc::CallHeader& header, const ExportOptions& options) noexcept;

}  // namespace keyhole::server
