#include "keyhole/server/vfs/credentials.hpp"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "keyhole/server/vfs/fs_error.hpp"

namespace keyhole::server {
namespace {

constexpr std::uint32_t invalid_id = UINT32_MAX;  // to the kernel it means "no change"

// Root in a user namespace may be the only user there is.
bool has_other_users() {
  std::ifstream map("/proc/self/uid_map");
  std::uint64_t users = 0;
  for (std::uint64_t inside = 0, outside = 0, count = 0; map >> inside >> outside >> count;)
    users += count;
  return users != 1;
}

struct ServerIdentity {
  ServerIdentity() : groups(static_cast<std::size_t>(std::max(::getgroups(0, nullptr), 0))) {
    groups.resize(static_cast<std::size_t>(
        std::max(::getgroups(static_cast<int>(groups.size()), groups.data()), 0)));
  }

  uid_t uid = ::geteuid();
  gid_t gid = ::getegid();
  std::vector<gid_t> groups;
  bool privileged = uid == 0 && has_other_users();
};

const ServerIdentity& server() {
  static const ServerIdentity identity;
  return identity;
}

// Changes this thread only, so it bypasses glibc's setgroups(), which changes all. setfsuid() and
// setfsgid() report no errors, so the result is read back.
bool become(uid_t uid, gid_t gid, std::span<const gid_t> groups) noexcept {
  const bool joined = ::syscall(SYS_setgroups, groups.size(), groups.data()) == 0;
  ::setfsgid(gid);
  ::setfsuid(uid);
  return joined && static_cast<gid_t>(::setfsgid(invalid_id)) == gid &&
         static_cast<uid_t>(::setfsuid(invalid_id)) == uid;
}

void become_server() noexcept { become(server().uid, server().gid, server().groups); }

}  // namespace

Credentials::Impersonation::Impersonation(const Credentials& caller)
    : active_(caller.needs_impersonation()) {
  const rpc::Identity& identity = caller.identity_;
  if (!active_ || become(identity.uid, identity.gid, caller.groups())) return;
  become_server();
  throw FsError(EACCES);
}

Credentials::Impersonation::~Impersonation() {
  if (active_) become_server();
}

bool Credentials::server_is_privileged() { return server().privileged; }

bool Credentials::is_server() const { return uid() == server().uid; }

bool Credentials::needs_impersonation() const {
  return server().privileged && (!is_root() || identity_.gid != server().gid);
}

bool Credentials::may(const Node& node, int rights) const noexcept {
  return (server().privileged || mode_allows(node, rights)) &&
         ::syscall(SYS_faccessat2, node.descriptor.get(), "", rights, AT_EMPTY_PATH | AT_EACCESS) ==
             0;
}

void Credentials::require_access(const Node& node, int rights) const {
  errno = EACCES;
  check(may(node, rights) ? 0 : -1);
}

void Credentials::require_writable() const { require(may_change_export_, EROFS); }

void Credentials::require_mode(const Node& node, int rights) const {
  require(server().privileged || mode_allows(node, rights), EACCES);
}

void Credentials::require_ownership(const Node& node) const {
  require(server().privileged || is_root() || owns(node), EPERM);
}

void Credentials::require_may_unlink(const Node& directory, const Node& victim) const {
  if ((directory.status.st_mode & S_ISVTX) != 0 && !owns(directory)) require_ownership(victim);
}

// As under fs.protected_hardlinks.
void Credentials::require_may_link(const Node& file) const {
  const bool harmless = file.is_regular() && (file.status.st_mode & (S_ISUID | S_ISGID)) == 0;
  if (!harmless || !mode_allows(file, R_OK | W_OK)) require_ownership(file);
}

std::uint32_t Credentials::permitted_mode(std::uint32_t mode) const noexcept {
  const bool trusted = server().privileged || is_root() || uid() == server().uid;
  return mode & (trusted ? ALLPERMS : ACCESSPERMS | S_ISVTX);
}

bool Credentials::mode_allows(const Node& node, int rights) const noexcept {
  if (is_root()) return true;
  const gid_t group = node.status.st_gid;
  unsigned shift = 0;
  if (owns(node)) {
    shift = 6;
  } else if (identity_.gid == group || std::ranges::count(groups(), group) != 0) {
    shift = 3;
  }
  const auto wanted = static_cast<unsigned>(rights);
  return ((node.status.st_mode >> shift) & wanted) == wanted;
}

}  // namespace keyhole::server
