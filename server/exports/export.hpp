#pragma once

#include "keyhole/server/config.hpp"
#include "keyhole/server/exports/host.hpp"
#include "keyhole/server/vfs/credentials.hpp"
#include "keyhole/server/vfs/volume.hpp"

namespace keyhole::server {

/// A user's groups, from this machine's user database.
struct UserGroups {
  Groups all;
  Groups without_root;

  friend bool operator==(const UserGroups&, const UserGroups&) = default;
};

/// Who a call comes from, as far as the exports need to know.
struct Caller {
  const io::Address& address;
  /// Null if no rule needs it, or if the name servers did not answer.
  std::shared_ptr<const NameMatches> names{};
  /// With --manage-gids, the groups of the call's user. They replace those of the call.
  std::shared_ptr<const UserGroups> groups{};
};

/// A volume, and the rules of who may use it.
class Export {
 public:
  /// The names of single hosts in `rules` must have been replaced by their addresses. `above` is
  /// the export whose crossmnt covers this one's mount point, if any, and must outlive it.
  Export(std::filesystem::path given_path, std::vector<ExportRule> rules,
         std::shared_ptr<Volume> volume, const Export* above);

  const std::shared_ptr<Volume>& volume() const noexcept { return volume_; }
  /// The configured path, made absolute. Clients may mount this, or the volume's path.
  const std::filesystem::path& given_path() const noexcept { return given_path_; }
  /// The narrowest first. An export that only crossmnt made has none.
  const std::vector<ExportRule>& rules() const noexcept { return rules_; }
  /// Null if no rule admits the caller.
  const ExportOptions* options_for(const Caller& caller) const noexcept;
  /// Whether only a name server's silence keeps that from being known.
  bool awaits_name_of(const Caller& caller) const noexcept;

 private:
  const ExportRule* rule_for(const Caller& caller) const noexcept;

  std::shared_ptr<Volume> volume_;
  std::filesystem::path given_path_;
  std::vector<ExportRule> rules_;
  const Export* above_;
};

/// The credentials that a call runs with, after root_squash or all_squash.
Credentials credentials_for(const rpc::CallHeader& header, const Caller& caller,
                            const ExportOptions& options);

}  // namespace keyhole::server
