#pragma once

#include <chrono>
#include <climits>

#include "keyhole/client/options.hpp"

namespace keyhole::client {

/// What ClientOptions::mount_options mean. They are those of nfs(5) and mount(8) that concern
/// neither the calls nor the cache.
struct MountOptions {
  static MountOptions of(const ClientOptions& options);
  static std::vector<std::string_view> names();
  /// `name` is in lower case. Returns false if it is not one of them. Throws std::system_error.
  bool try_set(std::string_view name, std::optional<std::string_view> value);

  bool background = false;
  std::optional<std::chrono::minutes> retry;
  bool remount = false;
  bool reports_timeouts = false;  ///< as ETIMEDOUT, not as EIO
  bool soft_revalidation =
      false;  ///< attributes and names come from the cache if the server is away
  bool asks_for_server_locks = false;
  std::uint32_t max_name = NAME_MAX;
  std::uint32_t threads = 1;
  std::string metrics;  ///< ADDR:PORT
};

/// What an option affects. Only those of scope `calls` matter to a program that has no mount.
enum class Scope : std::uint8_t { calls, mount, kernel, nothing };
Scope scope_of(std::string_view option_name);

}  // namespace keyhole::client
