#pragma once

#include <memory>
#include <vector>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/rpcrdma/rpc/message.hpp"
#include "keyhole/server/vfs/node.hpp"

namespace keyhole::server {

using Groups = std::vector<gid_t>;

/// Who a request runs as, after squashing.
///
/// A privileged server takes on the caller's identity, and the kernel decides, ACLs included. Any
/// other server cannot, so it applies the mode bits itself, on top of its own rights.
class Credentials {
 public:
  /// Has the thread act as the caller, if the server is able to. Never on an event loop that
  /// uses verbs, which Linux refuses to a thread whose credentials have ever changed.
  class Impersonation : NonMovable {
   public:
    explicit Impersonation(const Credentials& caller);
    ~Impersonation();

   private:
    bool active_;
  };

  /// `groups`, if set, replace those of `identity`.
  Credentials(const rpc::Identity& identity, bool may_change_export,
              std::shared_ptr<const Groups> groups = {}) noexcept
      : identity_(identity), may_change_export_(may_change_export), groups_(std::move(groups)) {}

  static bool server_is_privileged();

  std::uint32_t uid() const noexcept { return identity_.uid; }
  bool may_change_export() const noexcept { return may_change_export_; }
  bool is_root() const noexcept { return identity_.uid == 0; }
  /// Whether the caller is the server's own user.
  bool is_server() const;
  /// Whether an Impersonation changes the thread's credentials.
  bool needs_impersonation() const;
  bool owns(const Node& node) const noexcept {
    return uid() == node.status.st_uid || uid() == node.creator;
  }

  /// `rights` are R_OK, W_OK and X_OK. Call both within an Impersonation. require_access() throws
  /// FsError.
  bool may(const Node& node, int rights) const noexcept;
  void require_access(const Node& node, int rights) const;

  /// Throws FsError if the export is read-only to this caller.
  void require_writable() const;

  /// For an unprivileged server: these make the kernel's checks for the caller, and throw FsError.
  void require_mode(const Node& node, int rights) const;
  void require_ownership(const Node& node) const;
  void require_may_unlink(const Node& directory, const Node& victim) const;
  void require_may_link(const Node& file) const;

  /// Drops the set-ID bits from `mode` if the file will belong to the server instead of the caller.
  std::uint32_t permitted_mode(std::uint32_t mode) const noexcept;

  friend bool operator==(const Credentials&, const Credentials&) = default;

 private:
  std::span<const gid_t> groups() const noexcept {
    return groups_ ? std::span(*groups_) : identity_.groups();
  }
  bool mode_allows(const Node& node, int rights) const noexcept;

  rpc::Identity identity_;
  bool may_change_export_;
  std::shared_ptr<const Groups> groups_;
};

class Volume;

/// Where an operation of the file layer takes place, and as whom. Those operations may block, and
/// throw FsError.
struct FsContext {
  Volume& volume;
  const Credentials& caller;
};

}  // namespace keyhole::server
