#include "keyhole/server/nfs3/request.hpp"

#include <netinet/in.h>

namespace keyhole::server {

using nfs3::Status;

Status check_origin(const rpc::ServerCall& call, const ExportOptions* options) noexcept {
  if (options == nullptr) return Status::access_denied;
  const bool insecure = !call.over_rdma() && call.peer().port() >= IPPORT_RESERVED;
  return options->secure && insecure ? Status::not_owner : Status::ok;
}

Node Request::find(const nfs3::FileHandle& handle) const {
  const std::optional<ExportSet::Target> target = exports.resolve(handle.bytes());
  if (!target) throw FsError(ESTALE);
  require(target->exported == &exported, EXDEV);
  return volume.tree.find(target->file);
}

// A last close can wait for the disk, which the loop must not.
void Request::open_subject(OpenFor purpose) {
  file = {new OpenFile(volume, find_subject(), caller, purpose, caching),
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
