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
  const std::optional<ExportSet::Target> target = exports.resolve(handle);
  if (!target) throw FsError(Status::stale);
  require(target->exported == &exported, Status::cross_device);
  return exported.tree.find(target->file);
}

// A last close can wait for the disk, so it never happens on the loop.
void Request::open_subject(OpenFor purpose) {
  file = {new OpenFile(exported, find_subject(), caller, purpose),
          [&closer = *workers](const OpenFile* unused) {
            closer.release(std::shared_ptr<const OpenFile>(unused));
          }};
  // It may have been removed just too early to be told. Only the loop has a use for attributes.
  struct stat status{};
  opened = file->still_allowed(status) &&
           (purpose != OpenFor::attributes || exported.tree.file_system().local);
}

WccRecorder::WccRecorder(Export& exported, FileId file, int descriptor,
                         nfs3::WccData& change) noexcept
    : export_(exported),
      descriptor_(descriptor),
      change_(change),
      ticket_(std::in_place, exported.wcc_races, file) {
  ::fstat(descriptor_, &before_);
}

const nfs3::WccData& WccRecorder::finish() noexcept {
  if (!ticket_) return change_;
  struct stat after{};
  if (::fstat(descriptor_, &after) == 0) change_.after = export_.attributes_of(after);
  if (before_.st_mode != 0 && ticket_->alone()) {
    const nfs3::Attributes before = export_.attributes_of(before_);
    change_.before = {before.size, before.modified, before.changed};
  }
  ticket_.reset();
  return change_;
}

}  // namespace keyhole::server
