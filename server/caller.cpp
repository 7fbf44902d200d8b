#include "keyhole/server/caller.hpp"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

#include <vector>

#include "keyhole/server/refusal.hpp"

namespace keyhole::server {
namespace {

using nfs3::Status;

constexpr std::uint32_t nobody = 65534;
constexpr std::uint32_t invalid_id = UINT32_MAX;  // to the kernel it means "no change"

struct ServerIdentity {
  ServerIdentity() : groups(static_cast<std::size_t>(std::max(::getgroups(0, nullptr), 0))) {
    groups.resize(static_cast<std::size_t>(
        std::max(::getgroups(static_cast<int>(groups.size()), groups.data()), 0)));
  }

  uid_t uid = ::geteuid();
  gid_t gid = ::getegid();
  std::vector<gid_t> groups;
};

const ServerIdentity& server() {
  static const ServerIdentity identity;
  return identity;
}

bool privileged() { return server().uid == 0; }

// For this thread alone, which the C library's setgroups() is not. The other two report no errors,
// so they are asked again.
bool become(uid_t uid, gid_t gid, std::span<const gid_t> groups) noexcept {
  const bool joined = ::syscall(SYS_setgroups, groups.size(), groups.data()) == 0;
  ::setfsgid(gid);
  ::setfsuid(uid);
  return joined && static_cast<gid_t>(::setfsgid(invalid_id)) == gid &&
         static_cast<uid_t>(::setfsuid(invalid_id)) == uid;
}

void become_server() noexcept { become(server().uid, server().gid, server().groups); }

}  // namespace

Caller::Impersonation::Impersonation(const Caller& caller) : active_(privileged()) {
  const rpc::Identity& identity = caller.identity_;
  if (active_ && identity.uid == 0 && identity.gid == server().gid) active_ = false;
  if (!active_ || become(identity.uid, identity.gid, identity.groups())) return;
  become_server();
  throw Refusal(Status::access_denied);
}

Caller::Impersonation::~Impersonation() {
  if (active_) become_server();
}

Caller::Caller(const rpc::CallHeader& header, const ExportConfig& exported) noexcept
    : identity_(header.flavor == rpc::AuthFlavor::sys ? header.identity
                                                      : rpc::Identity{nobody, nobody}) {
  const auto squash = [&](std::uint32_t& id) {
    if (id == invalid_id || (id == 0 && exported.squash_root)) id = nobody;
  };
  squash(identity_.uid);
  squash(identity_.gid);
  std::ranges::for_each(std::span(identity_.group_slots).first(identity_.group_count), squash);
}

bool Caller::may(const Node& node, int rights) const noexcept {
  return (privileged() || mode_allows(node.status, rights)) &&
         ::syscall(SYS_faccessat2, node.descriptor.get(), "", rights, AT_EMPTY_PATH | AT_EACCESS) ==
             0;
}

void Caller::require_rights(const Node& node, int rights) const {
  require(privileged() || mode_allows(node.status, rights), Status::access_denied);
}

void Caller::require_ownership(const Node& node) const {
  require(privileged() || is_root() || owns(node.status), Status::not_owner);
}

void Caller::require_may_unlink(const Node& directory, const Node& victim) const {
  require_rights(directory, W_OK | X_OK);
  if ((directory.status.st_mode & S_ISVTX) != 0 && !owns(directory.status))
    require_ownership(victim);
}

std::uint32_t Caller::permitted_mode(std::uint32_t mode) const noexcept {
  const bool trusted = privileged() || is_root() || identity_.uid == server().uid;
  return mode & (trusted ? ALLPERMS : ACCESSPERMS | S_ISVTX);
}

bool Caller::mode_allows(const struct stat& file, int rights) const noexcept {
  if (is_root()) return true;
  unsigned shift = 0;
  if (owns(file)) {
    shift = 6;
  } else if (identity_.gid == file.st_gid ||
             std::ranges::count(identity_.groups(), file.st_gid) != 0) {
    shift = 3;
  }
  const auto wanted = static_cast<unsigned>(rights);
  return ((file.st_mode >> shift) & wanted) == wanted;
}

}  // namespace keyhole::server
