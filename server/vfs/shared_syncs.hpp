#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/server/vfs/os/file_key.hpp"

namespace keyhole::server {

/// Group commit. A sync that is running may have missed a caller's change, so only a later one will
/// do, but all who arrive meanwhile can share that one. Thread-safe.
class SharedSyncs : NonMovable {
 public:
  /// A file, or else the whole file system.
  using Subject = std::optional<FileId>;

  /// Returns or throws as a `sync` of the subject does that began after this call: this one, or
  /// another caller's.
  bool share(Subject subject, const std::function<bool()>& sync);

 private:
  struct Round {
    std::optional<bool> result;
    std::exception_ptr failure;
    std::condition_variable may_start;
    std::condition_variable ended;
  };

  std::mutex mutex_;
  // For each subject that is being synced: the round that is to follow, if any is wanted.
  std::map<Subject, std::shared_ptr<Round>> next_rounds_;
};

}  // namespace keyhole::server
