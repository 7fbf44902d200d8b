#pragma once

#include "keyhole/client/session.hpp"

namespace keyhole::client {

/// UNSTABLE writes that have not been committed, and that can be sent again: from memory that was
/// kept, or from a file that can be read again.
class UnstableWrites {
 public:
  /// The file that was written, with credentials that allow a COMMIT. Null if none is needed.
  virtual const File* file_to_commit() const noexcept = 0;
  virtual io::Task<> send_again() = 0;

 protected:
  ~UnstableWrites() = default;
};

/// Commits them, and sends them again each time that the write verifier shows that the server has
/// lost them. Throws std::system_error, with Errc::writes_lost if that keeps happening.
io::Task<> make_stable(Session& session, UnstableWrites& writes);

}  // namespace keyhole::client
