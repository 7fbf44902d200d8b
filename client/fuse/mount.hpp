#pragma once

#include <functional>
#include <memory>
#include <string>

#include "keyhole/client/session.hpp"

namespace keyhole::fuse {

/// In the table of mounts.
inline constexpr std::string_view type_name = "fuse.keyhole";
/// The extended attribute of a mount's root that gives Settings::options. It needs no server.
inline constexpr const char* options_attribute = "user.keyhole.options";

/// A folder on a server, mounted through FUSE. It belongs to its session's loop.
class Mount : NonMovable {
 public:
  struct Settings {
    std::string source;  ///< for the table of mounts
    std::string directory;
    bool read_only = false;  ///< which the kernel enforces, so that a remount can change it
    std::string options;     ///< as they were given
    std::function<std::string(const ClientStatistics&)> describe;
    std::function<void(const std::string&)> log;
    /// Called once it has been unmounted, by anyone.
    std::function<void()> on_unmounted;
  };

  /// Throws std::system_error.
  Mount(client::Session& session, const File& root, Settings settings);
  /// Unmounts, and closes the session.
  ~Mount();

  /// One for each of its threads.
  std::vector<client::Session*> sessions() const;
  /// Of all its threads.
  ClientStatistics statistics() const;

  /// Stops taking requests, and commits all written data. Returns how many files lost data.
  io::Task<std::size_t> finish();

 private:
  class Kernel;
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace keyhole::fuse
