#include "keyhole/server/exports/folder.hpp"

#include <algorithm>
#include <thread>

#include "keyhole/registration/error.hpp"
#include "keyhole/server/exports/host.hpp"

namespace keyhole::server {
namespace {

namespace fs = std::filesystem;

struct VolumeCloser {
  void operator()(Volume* volume) const noexcept {
    std::unique_ptr<Volume> owner(volume);
    try {
      if (in_background) std::thread([closing = std::move(owner)] {}).detach();
    } catch (const std::system_error&) {  // NOLINT(*-empty-catch): it has been closed here instead
    }
  }

  bool in_background = false;
};

// Unlike weakly_canonical(), this also follows a link to what is not there yet.
fs::path without_links(const fs::path& directory) {
  constexpr int most_links = 40;
  fs::path path = fs::absolute(directory);
  std::error_code error;
  for (int links = 0; links < most_links; ++links) {
    if (fs::path resolved = fs::weakly_canonical(path, error); !error) path = std::move(resolved);
    if (!path.has_filename()) path = path.parent_path();
    fs::path link = path;
    while (link.has_relative_path() && !fs::is_symlink(link, error)) link = link.parent_path();
    const fs::path target = fs::read_symlink(link, error);
    if (error) break;
    path = (link.parent_path() / target / path.lexically_relative(link)).lexically_normal();
  }
  return path;
}

// An error such as EIO proves nothing, and a new volume would have a new write verifier.
bool is_gone_or_replaced(const Volume& volume) {
  struct stat named{};
  struct stat held{};
  if (::stat(volume.path().c_str(), &named) != 0)
    return errno == ENOENT || errno == ENOTDIR || errno == ESTALE;
  return ::fstat(volume.tree.root_descriptor(), &held) != 0 || named.st_dev != held.st_dev ||
         named.st_ino != held.st_ino;
}

}  // namespace

ExportId export_id_of(const fs::path& path, const std::string& fsid) {
  return ExportId{hash(fsid.empty() ? path.native() : "fsid=" + fsid)};
}

Folder open_folder(const ExportConfig& config, const fs::path& expected, const Storage& storage,
                   const ExportSnapshot& previous) {
  Folder folder{expected};
  try {
    const fs::path found = without_links(config.directory);
    if (expected.empty()) folder.path = found;
    std::ranges::for_each(config.mount_points, require_mounted);
    const ExportId id = export_id_of(folder.path, config.fsid);
    const Export* const before = previous ? previous->find(id) : nullptr;
    if (before != nullptr && before->volume()->path() == folder.path &&
        !is_gone_or_replaced(*before->volume())) {
      folder.volume = before->volume();
    } else if (found != folder.path) {
      folder.error = explain(errno_error(ELOOP), "cannot export " + config.directory.string() +
                                                     ": it now leads to " + found.string() +
                                                     "; reload the exports if that is meant");
    } else {
      folder.volume = {new Volume(folder.path, id, storage), VolumeCloser()};
    }
  } catch (const std::system_error& failure) {
    folder.error = failure.code();
  }
  return folder;
}

void close_in_background(const std::shared_ptr<Volume>& volume) noexcept {
  std::get_deleter<VolumeCloser>(volume)->in_background = true;
}

}  // namespace keyhole::server
