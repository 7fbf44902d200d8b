#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/server/vfs/os/file_key.hpp"

namespace keyhole::server {

/// The descriptors that are kept open on an export's files, on any loop. A removed file's space is
/// free only once they are gone, and its client may need that space for its next call. Thread-safe.
class OpenDescriptors : NonMovable {
 public:
  /// It must be destroyed before its descriptor is closed.
  class Registration : keyhole::NonMovable {
   public:
    Registration(OpenDescriptors& owner, FileId file, int descriptor);
    ~Registration();

    /// If true, the descriptor refers to another file, so discard what was just read through it.
    bool is_revoked() const noexcept { return revoked_; }

   private:
    friend class OpenDescriptors;

    OpenDescriptors& owner_;
    FileId file_;
    int descriptor_;
    std::atomic<bool> revoked_ = false;
  };

  /// Releases the file from all of its descriptors. Other threads may be using those, so they are
  /// not closed but become duplicates of `stand_in`, which must allow no reading or writing.
  void revoke(FileId file, int stand_in) noexcept;

 private:
  std::mutex mutex_;
  std::unordered_multimap<FileId, Registration*, FileId::Hash> registrations_;
};

}  // namespace keyhole::server
