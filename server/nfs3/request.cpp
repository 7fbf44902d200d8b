#include "keyhole/server/nfs3/request.hpp"

namespace keyhole::server {

Node Request::find(const nfs3::FileHandle& handle) const {
  const std::optional<ExportSet::Target> target = exports.resolve(handle.bytes());
  if (!target) throw FsError(ESTALE);
  require(target->exported == &exported, EXDEV);
  return volume.tree.find(target->file);
}

// A last close can wait for the disk, which the loop must not.
void Request::open_subject(OpenFor purpose) {
  file = {new OpenFile(volume, find_subject(), caller, purpose,
                       options.direct_io ? Caching::direct : Caching::buffered),
          [&closer = *workers](const OpenFile* unused) {
            std::unique_ptr<const OpenFile> owned(unused);
            if (!owned->closes_quickly()) closer.release(std::move(owned));
          }};
  // The file may have been removed just before it was registered for revocation, so check again. A
  // descriptor for attributes serves only the fast path, which needs a local file system.
  struct stat status{};
  opened = file->still_allowed(status) &&
           (purpose != OpenFor::attributes || volume.tree.file_system().local);
}

}  // namespace keyhole::server
