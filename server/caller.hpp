#pragma once

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/rpcrdma/rpc/message.hpp"
#include "keyhole/server/config.hpp"
#include "keyhole/server/node.hpp"

namespace keyhole::server {

/// Who a request runs as, once root has been squashed.
///
/// A server that runs as root takes on the caller's identity, and the kernel decides, ACLs
/// included. Any other server cannot, so it applies the mode bits itself, on top of its own rights.
class Caller {
 public:
  /// Has the thread act as the caller, if the server is able to.
  class Impersonation : NonMovable {
   public:
    explicit Impersonation(const Caller& caller);
    ~Impersonation();

   private:
    bool active_;
  };

  Caller(const rpc::CallHeader& header, const ExportConfig& exported) noexcept;

  bool is_root() const noexcept { return identity_.uid == 0; }
  bool owns(const struct stat& file) const noexcept { return identity_.uid == file.st_uid; }

  /// `rights` are R_OK, W_OK and X_OK. Within an Impersonation.
  bool may(const Node& node, int rights) const noexcept;

  /// These throw Refusal where the kernel would have, had the server been able to impersonate.
  void require_rights(const Node& node, int rights) const;
  void require_ownership(const Node& node) const;
  void require_may_unlink(const Node& directory, const Node& victim) const;

  /// Drops the set-ID bits from a mode for a file that will belong to someone else: the server.
  std::uint32_t permitted_mode(std::uint32_t mode) const noexcept;

  friend bool operator==(const Caller&, const Caller&) = default;

 private:
  bool mode_allows(const struct stat& file, int rights) const noexcept;

  rpc::Identity identity_;
};

}  // namespace keyhole::server
