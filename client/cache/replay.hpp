#pragma once

#include "keyhole/client/session.hpp"

namespace keyhole::client {

/// UNSTABLE writes that have not been committed, and that can be sent again: from memory that was
/// kept, or from a file that can be read again.
class UnstableWrites {
 public:
  virtual bool needs_commit() const noexcept = 0;
  /// As Session::sync().
  virtual io::Task<> commit() = 0;
  virtual io::Task<> send_again() = 0;

 protected:
  ~UnstableWrites() = default;
};

/// Commits them, and sends them again each time that the write verifier shows that the server has
/// lost them. Throws std::system_error, with Errc::writes_lost if that keeps happening.
io::Task<> make_stable(UnstableWrites& writes);

}  // namespace keyhole::client
