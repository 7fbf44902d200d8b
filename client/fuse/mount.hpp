#pragma once

#include <functional>
#include <memory>
#include <string>

#include "keyhole/client/session.hpp"

namespace keyhole::fuse {

/// A folder on a server, mounted through FUSE. It belongs to its session's loop.
class Mount : NonMovable {
 public:
  struct Settings {
    std::string source;  ///< for the table of mounts
    std::string directory;
    std::function<std::string()> statistics;
    /// Called once it has been unmounted, by anyone.
    std::function<void()> on_unmounted;
  };

  /// Throws std::system_error.
  Mount(client::Session& session, const File& root, Settings settings);
  /// Unmounts, and closes the session.
  ~Mount();

  /// Takes no more requests, and has the server hold all that was written. Returns how many files
  /// lost data.
  io::Task<std::size_t> finish();

 private:
  class Kernel;
  struct Parts;
  io::Task<> collect_dirty_pages();

  std::unique_ptr<Parts> parts_;
};

}  // namespace keyhole::fuse
