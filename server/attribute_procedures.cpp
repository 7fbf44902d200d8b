#include <fcntl.h>
#include <sys/statvfs.h>

#include <climits>

#include "keyhole/server/procedures.hpp"

namespace keyhole::server {
namespace {

using nfs3::NewTime;
using nfs3::Status;

timespec to_timespec(const NewTime& time) {
  if (time.how == NewTime::How::keep) return {0, UTIME_OMIT};
  if (time.how == NewTime::How::server_time) return {0, UTIME_NOW};
  require(time.time.nanoseconds < 1'000'000'000, Status::invalid);
  return {time.time.seconds, time.time.nanoseconds};
}

void set_size(const Caller& caller, const Node& node, std::uint64_t size) {
  require(size <= INT64_MAX, Status::file_too_large);
  const OpenFile file(node, caller, OpenFor::writing);
  const Caller::Impersonation as_caller(caller);
  check(::ftruncate(file.descriptor.get(), static_cast<off_t>(size)));
}

void set_times(const Caller& caller, const Node& node, const NewTime& accessed,
               const NewTime& modified) {
  if (accessed.how == NewTime::How::keep && modified.how == NewTime::How::keep) return;
  if (accessed.how == NewTime::How::server_time && modified.how == NewTime::How::server_time &&
      !caller.owns(node.status)) {
    caller.require_rights(node, W_OK);
  } else {
    caller.require_ownership(node);
  }
  const std::array times{to_timespec(accessed), to_timespec(modified)};
  check(::utimensat(AT_FDCWD, node.self().c_str(), times.data(), 0));
}

}  // namespace

void apply_attributes(Request& request, const Node& node, const nfs3::NewAttributes& attributes) {
  const Caller& caller = request.caller;
  NewTime modified = attributes.modified;
  if (attributes.size) {
    set_size(caller, node, *attributes.size);
    // Truncating has set it already, and a writer who is not the owner could not set it alone.
    if (modified.how == NewTime::How::server_time &&
        attributes.accessed.how == NewTime::How::keep) {
      modified = {};
    }
  }

  const Caller::Impersonation as_caller(caller);
  if (attributes.uid || attributes.gid) {
    caller.require_ownership(node);
    check(::fchownat(node.descriptor.get(), "", attributes.uid.value_or(UINT32_MAX),
                     attributes.gid.value_or(UINT32_MAX), AT_EMPTY_PATH));
  }
  if (attributes.mode && !node.is_link()) {  // after the owner, whose change clears set-ID bits
    caller.require_ownership(node);
    check(::chmod(node.self().c_str(), caller.permitted_mode(*attributes.mode)));
  }
  set_times(caller, node, attributes.accessed, modified);
}

void get_attributes(Request& request, const nfs3::OnFile& arguments, nfs3::Nothing& /*failure*/) {
  request.succeed(request.exported.find(arguments.file).attributes());
}

void set_attributes(Request& request, const nfs3::SetAttr::Arguments& arguments,
                    nfs3::Change& failure) {
  Node node = request.exported.find(arguments.file);
  ChangeRecorder change(node, failure);
  request.require_writable();
  require(
      !arguments.only_if_changed_at || arguments.only_if_changed_at == node.attributes().changed,
      Status::not_in_sync);
  apply_attributes(request, node, arguments.attributes);
  request.exported.sync(node);
  request.succeed(change.finish());
}

void check_access(Request& request, const nfs3::CheckAccess::Arguments& arguments,
                  nfs3::OnlyAttributes& /*failure*/) {
  using Rights = nfs3::CheckAccess;
  const Node node = request.exported.find(arguments.file);
  const Caller::Impersonation as_caller(request.caller);
  const bool directory = node.is_directory();
  const auto may = [&](int rights) { return request.caller.may(node, rights); };

  std::uint32_t rights = may(R_OK) ? Rights::read : 0;
  if (may(X_OK)) rights |= directory ? Rights::lookup : Rights::execute;
  if (request.exported.config().writable && may(directory ? W_OK | X_OK : W_OK)) {
    rights |= Rights::modify | Rights::extend | (directory ? Rights::remove : 0);
  }
  request.succeed(Rights::Success{node.attributes(), rights & arguments.rights});
}

void file_system_status(Request& request, const nfs3::OnFile& arguments,
                        nfs3::OnlyAttributes& /*failure*/) {
  const Node node = request.exported.find(arguments.file);
  struct statvfs system{};
  check(::fstatvfs(node.descriptor.get(), &system));
  request.succeed(
      nfs3::FileSystemStatus::Success{.attributes = node.attributes(),
                                      .total_bytes = system.f_blocks * system.f_frsize,
                                      .free_bytes = system.f_bfree * system.f_frsize,
                                      .available_bytes = system.f_bavail * system.f_frsize,
                                      .total_files = system.f_files,
                                      .free_files = system.f_ffree,
                                      .available_files = system.f_favail});
}

void file_system_info(Request& request, const nfs3::OnFile& arguments,
                      nfs3::OnlyAttributes& /*failure*/) {
  using Info = nfs3::FileSystemInfo;
  const Info::Sizes sizes{nfs3::max_transfer, nfs3::max_transfer, 4 * KiB};
  request.succeed(Info::Success{
      .attributes = request.exported.find(arguments.file).attributes(),
      .read = sizes,
      .write = sizes,
      .preferred_listing_size = 64 * KiB,
      .max_file_size = INT64_MAX,
      .time_resolution = {0, 1},
      .properties = Info::has_symbolic_links | Info::is_homogeneous | Info::can_set_times});
}

void path_conf(Request& request, const nfs3::OnFile& arguments, nfs3::OnlyAttributes& /*failure*/) {
  const Node node = request.exported.find(arguments.file);
  const long links = ::fpathconf(node.descriptor.get(), _PC_LINK_MAX);
  request.succeed(nfs3::PathConf::Success{
      .attributes = node.attributes(),
      .max_links = links < 0 ? UINT32_MAX : static_cast<std::uint32_t>(links),
      .max_name = NAME_MAX});
}

}  // namespace keyhole::server
