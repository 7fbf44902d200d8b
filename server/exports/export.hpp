#pragma once

#include "keyhole/server/config.hpp"
#include "keyhole/server/vfs/handles.hpp"
#include "keyhole/server/vfs/listing.hpp"
#include "keyhole/server/vfs/syncer.hpp"
#include "keyhole/server/vfs/tree/tree.hpp"
#include "keyhole/server/vfs/wcc.hpp"

namespace keyhole::server {

/// An exported directory: who may use it, and how its files appear to them. Thread-safe.
class Export : NonMovable {
 public:
  /// Throws std::system_error.
  Export(const ExportConfig& config, const Storage& storage);

  ExportId id() const noexcept { return id_; }
  /// Absolute, and without symbolic links.
  const std::filesystem::path& path() const noexcept { return path_; }
  /// Absolute, and otherwise as it was configured. Clients may mount either.
  const std::filesystem::path& given_path() const noexcept { return given_path_; }
  /// The narrowest first.
  const std::vector<ExportRule>& rules() const noexcept { return rules_; }
  /// Null if the client may not use it.
  const ExportOptions* options_for(const io::Address& client) const noexcept;

  nfs3::FileHandle handle_of(const Node& node) const noexcept {
    return sealer_.seal({id_, node.key});
  }
  nfs3::Attributes attributes_of(const struct stat& status) const noexcept;
  nfs3::Attributes attributes_of(const Node& node) const noexcept {
    return attributes_of(node.status);
  }

  /// Held from looking at a file's attributes to changing them.
  std::mutex& attribute_mutex(FileId file) noexcept {
    return attribute_mutexes_[FileId::Hash()(file) % attribute_mutexes_.size()];
  }

 private:
  std::filesystem::path path_;
  std::filesystem::path given_path_;
  ExportId id_;
  std::vector<ExportRule> rules_;
  HandleSealer sealer_;
  std::array<std::mutex, 256> attribute_mutexes_;

 public:
  Creators creators;
  Tree tree;
  Syncer syncer;
  Lister lister;
  WccRaceDetector wcc_races;
};

}  // namespace keyhole::server
