#pragma once

#include "keyhole/server/exports/export_set.hpp"

namespace keyhole::server {

/// What an entry's directory was found to be.
struct Folder {
  /// Without symbolic links. If it is missing, this is where it would be.
  std::filesystem::path path;
  /// Null if there is an error.
  std::shared_ptr<Volume> volume{};
  std::error_code error{};
};

ExportId export_id_of(const std::filesystem::path& path, const std::string& fsid);

/// May block for ever. If `expected` is not empty, the directory must still lead there: whoever may
/// write above it could otherwise turn the export to any folder, with a symbolic link. A volume of
/// `previous` is kept unless its folder is known to be gone or replaced.
Folder open_folder(const ExportConfig& config, const std::filesystem::path& expected,
                   const Storage& storage, const ExportSnapshot& previous);

/// For a volume that is no longer served. Its last user is an event loop, and closing it can wait
/// for a stuck rescan, or for an unmount.
void close_in_background(const std::shared_ptr<Volume>& volume) noexcept;

}  // namespace keyhole::server
