#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <climits>

#include "keyhole/server/nfs3/procedures.hpp"

namespace keyhole::server {
namespace {

using nfs3::NewTime;
using nfs3::Status;

constexpr std::uint32_t unchanged_id = UINT32_MAX;

timespec to_timespec(const NewTime& time) {
  if (time.how == NewTime::How::keep) return {0, UTIME_OMIT};
  if (time.how == NewTime::How::server_time) return {0, UTIME_NOW};
  return {time.time.seconds, time.time.nanoseconds};
}

// An attribute change, in steps: all that can be checked or opened beforehand is.
class AttributeChange {
 public:
  AttributeChange(Request& request, const Node& node, const nfs3::NewAttributes& wanted)
      : caller_(request.caller), node_(node), wanted_(wanted) {
    if (wanted_.uid == unchanged_id) wanted_.uid.reset();
    if (wanted_.gid == unchanged_id) wanted_.gid.reset();
    if (node.is_link()) wanted_.mode.reset();
    if (wanted_.size) {
      to_truncate_ = open_as(caller_, request.exported, node, OpenFor::writing);
      require(*wanted_.size <= INT64_MAX, Status::file_too_large);
    }
    if (sets(NewTime::How::server_time) && !sets(NewTime::How::client_time) &&
        !caller_.owns(node)) {
      const Credentials::Impersonation as_caller(caller_);
      caller_.require_access(node, W_OK);
    }
  }

  void apply() const {
    // The data must not be gone by the time that the rest is refused.
    if (wanted_.size && (wanted_.mode || sets(NewTime::How::client_time)))
      require(caller_.is_root() || caller_.owns(node_), Status::not_owner);
    {
      const Credentials::Impersonation as_caller(caller_);
      if (wanted_.uid || wanted_.gid) set_owner();
      if (wanted_.size) check(::ftruncate(to_truncate_.get(), static_cast<off_t>(*wanted_.size)));
      if (wanted_.mode)
        set_mode(*wanted_.mode);  // after the owner, whose change clears set-ID bits
      if (sets(NewTime::How::client_time)) {
        caller_.require_ownership(node_);
        return set_times();
      }
    }
    // As the server, since the kernel lets a mere writer touch both times, but not just one.
    if (sets(NewTime::How::server_time)) set_times();
  }

 private:
  bool sets(NewTime::How how) const {
    return wanted_.accessed.how == how || wanted_.modified.how == how;
  }

  void set_owner() const {
    caller_.require_ownership(node_);
    check(::fchownat(node_.descriptor.get(), "", wanted_.uid.value_or(unchanged_id),
                     wanted_.gid.value_or(unchanged_id), AT_EMPTY_PATH));
  }

  void set_mode(std::uint32_t mode) const {
    caller_.require_ownership(node_);
    if ((wanted_.uid || wanted_.gid) && !node_.is_directory()) {
      mode &= ~std::uint32_t{(mode & S_IXGRP) != 0 ? S_ISUID | S_ISGID : S_ISUID + 0U};
    }
    check(::chmod(node_.self().c_str(), caller_.permitted_mode(mode)));
  }

  void set_times() const {
    const std::array times{to_timespec(wanted_.accessed), to_timespec(wanted_.modified)};
    check(::utimensat(AT_FDCWD, node_.self().c_str(), times.data(), 0));
  }

  const Credentials& caller_;
  const Node& node_;
  nfs3::NewAttributes wanted_;
  io::FileDescriptor to_truncate_;
};

}  // namespace

void require_valid(const nfs3::NewAttributes& attributes) {
  for (const NewTime& time : {attributes.accessed, attributes.modified}) {
    require(time.time.nanoseconds < 1'000'000'000, Status::invalid);
  }
}

void apply_attributes(Request& request, const Node& node, const nfs3::NewAttributes& attributes) {
  const AttributeChange change(request, node, attributes);
  const std::scoped_lock lock(request.exported.attribute_mutex(node.id()));
  const WccRaceDetector::Ticket ticket(request.exported.wcc_races, node.id());
  change.apply();
}

void get_attributes(Request& request, const nfs3::OnFile& /*arguments*/,
                    nfs3::Nothing& /*failure*/) {
  request.open_subject(OpenFor::attributes);
  request.succeed(request.exported.attributes_of(request.file->status));
}

bool try_get_attributes(Request& request, const OpenFile& /*file*/, Batch& batch) {
  if (batch.status() == nullptr && !batch.read_status()) return false;
  request.succeed(request.exported.attributes_of(*batch.status()));
  return true;
}

void set_attributes(Request& request, const nfs3::SetAttr::Arguments& arguments,
                    nfs3::WccData& record) {
  require_valid(arguments.attributes);
  const Node node = request.find_subject();
  record.after = request.attributes_of(node);
  request.require_writable();
  std::optional<nfs3::Time> guard = arguments.only_if_changed_at;
  // Opening a read-only file moves its ctime on an unprivileged server, so there the guard comes
  // first.
  if (guard && arguments.attributes.size && (node.status.st_mode & S_IWUSR) == 0 &&
      !Credentials::server_is_privileged()) {
    require(std::exchange(guard, std::nullopt) == record.after->changed, Status::not_in_sync);
  }
  const AttributeChange change(request, node, arguments.attributes);
  {
    const std::scoped_lock lock(request.exported.attribute_mutex(node.id()));
    const WccRecorder recorder(request.exported, node, record);
    const nfs3::Time changed = request.exported.attributes_of(recorder.before()).changed;
    require(guard.value_or(changed) == changed, Status::not_in_sync);
    change.apply();
  }
  request.exported.syncer.sync(node);
  request.succeed(record);
}

void check_access(Request& request, const nfs3::CheckAccess::Arguments& arguments,
                  nfs3::OnlyAttributes& /*failure*/) {
  const Node node = request.find_subject();
  const Credentials::Impersonation as_caller(request.caller);
  const bool directory = node.is_directory();
  const auto may = [&](int rights) { return request.caller.may(node, rights); };
  // Writing to a device or a pipe happens on the client, and changes nothing here.
  const bool writable = request.options.writable || !(directory || node.is_regular());

  std::uint32_t rights = may(R_OK) ? nfs3::right::read : 0;
  if (may(X_OK)) rights |= directory ? nfs3::right::lookup : nfs3::right::execute;
  if (writable && may(directory ? W_OK | X_OK : W_OK)) {
    rights |= nfs3::right::modify | nfs3::right::extend | (directory ? nfs3::right::remove : 0);
  }
  request.succeed(
      nfs3::CheckAccess::Success{request.attributes_of(node), rights & arguments.rights});
}

void file_system_status(Request& request, const nfs3::OnFile& /*arguments*/,
                        nfs3::OnlyAttributes& /*failure*/) {
  const Node node = request.find_subject();
  struct statvfs system{};
  check(::fstatvfs(node.descriptor.get(), &system));
  request.succeed(
      nfs3::FileSystemStatus::Success{.attributes = request.attributes_of(node),
                                      .total_bytes = system.f_blocks * system.f_frsize,
                                      .free_bytes = system.f_bfree * system.f_frsize,
                                      .available_bytes = system.f_bavail * system.f_frsize,
                                      .total_files = system.f_files,
                                      .free_files = system.f_ffree,
                                      .available_files = system.f_favail});
}

void file_system_info(Request& request, const nfs3::OnFile& /*arguments*/,
                      nfs3::OnlyAttributes& /*failure*/) {
  using Info = nfs3::FileSystemInfo;
  const Info::Sizes sizes{nfs3::max_transfer, nfs3::max_transfer, 4 * KiB};
  request.succeed(Info::Success{.attributes = request.attributes_of(request.find_subject()),
                                .read = sizes,
                                .write = sizes,
                                .preferred_listing_size = nfs3::max_transfer,
                                .max_file_size = INT64_MAX,
                                .time_resolution = {0, 1},
                                .properties = Info::has_hard_links | Info::has_symbolic_links |
                                              Info::is_homogeneous | Info::can_set_times});
}

void path_conf(Request& request, const nfs3::OnFile& /*arguments*/,
               nfs3::OnlyAttributes& /*failure*/) {
  const Node node = request.find_subject();
  const long links = ::fpathconf(node.descriptor.get(), _PC_LINK_MAX);
  request.succeed(nfs3::PathConf::Success{
      .attributes = request.attributes_of(node),
      .max_links = links < 0 ? UINT32_MAX : static_cast<std::uint32_t>(links),
      .max_name = NAME_MAX});
}

}  // namespace keyhole::server
