#pragma once

#include "keyhole/server/exports/folder.hpp"
#include "keyhole/server/exports/helpers.hpp"

namespace keyhole::server {

/// Makes snapshots of the exports from their configuration and from the state of the machine. A
/// folder or a name server that does not answer holds a build up for two seconds at most.
class ExportBuilder : NonMovable {
 public:
  struct Result {
    ExportSnapshot exports;
    /// One for each entry that cannot be served now.
    std::set<std::string> problems;
    /// What else could change the result of the next build.
    bool depends_on_mounts = false;
    bool depends_on_names = false;
  };

  /// Only the administrator's own start or reload lets a symbolic link lead somewhere new.
  enum class Links : std::uint8_t { followed_anew, as_before };

  explicit ExportBuilder(Storage storage) : storage_(std::move(storage)) {}

  /// An export that the build before had too keeps its volume, and so its write verifier. Throws
  /// std::system_error if an export that may not wait cannot be served.
  Result build(const std::vector<ExportConfig>& configs, Links links = Links::followed_anew);

 private:
  class Build;
  using Opening = std::shared_future<Folder>;
  using Resolution = std::shared_future<std::vector<Network>>;

  Storage storage_;
  Helpers for_folders_;
  Helpers for_names_;
  // A question that is still open is not asked again.
  std::map<std::string, Opening> openings_;
  std::map<std::string, Resolution> resolutions_;
  // The latest answers.
  std::map<std::string, std::filesystem::path> paths_;
  std::map<std::string, std::shared_ptr<Volume>> volumes_;
  std::map<std::string, std::vector<Network>> addresses_;
  ExportSnapshot previous_;
};

}  // namespace keyhole::server
