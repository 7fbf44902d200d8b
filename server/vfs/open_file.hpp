#pragma once

#include "keyhole/registration/clock.hpp"
#include "keyhole/server/vfs/credentials.hpp"
#include "keyhole/server/vfs/volume.hpp"

namespace keyhole::server {

enum class OpenFor : std::uint8_t { attributes, reading, writing };

/// Opens a regular file for reading or writing, under NFS's rules: its owner always may, since the
/// client may have opened it before a chmod, and whoever may execute it may read it.
/// Throws FsError. The export's attribute_mutex() must not be held.
io::FileDescriptor open_as(const Credentials& caller, Volume& volume, const Node& node,
                           OpenFor purpose);

/// A file that one caller has been allowed to use in one way.
struct OpenFile : NonMovable {
  /// Throws FsError.
  OpenFile(Volume& owner, Node node, const Credentials& opener, OpenFor wanted);
  /// A write-back that has failed since the last sync changes the verifier, since nobody else may
  /// hear of it.
  ~OpenFile();

  /// Whether that permission still stands for the file, now that it has `current` status.
  bool allowed_with(const struct stat& current) const noexcept;
  /// Reads that status first.
  bool still_allowed(struct stat& current) const noexcept {
    return ::fstat(descriptor.get(), &current) == 0 && allowed_with(current);
  }
  /// Whether it was still inside the export a moment ago, and its permission has not expired.
  bool is_in_place(TimePoint now) const noexcept;
  /// To be asked after the descriptor was used, which may then have been another file's.
  bool is_removed() const noexcept { return registration_.is_revoked(); }

  Volume& volume;
  FileId id;
  Credentials caller;
  OpenFor purpose;
  TimePoint expiry;    ///< of a permission that an ACL may have given
  struct stat status;  ///< when it was opened
  io::FileDescriptor descriptor;
  std::string path;

 private:
  OpenDescriptors::Registration registration_{volume.tree.open_descriptors(), id, descriptor.get()};
  // Its path is checked at its first use, since the request that opened it may have been slow.
  mutable std::atomic<TimePoint> located_{};
};

}  // namespace keyhole::server
