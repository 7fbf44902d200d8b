#pragma once

#include "keyhole/client/net/path.hpp"
#include "keyhole/client/options.hpp"

namespace keyhole::client {

/// Which paths a client's options ask for.
struct PathPlan {
  /// In the order in which they are tried. Those beyond `wanted` are spare.
  std::vector<Path::Ends> paths;
  std::size_t wanted = 0;
  /// The URL's host says which export is meant, even if it is not among the remote addresses.
  bool first_only_mounts = false;
  bool has_several_servers = false;
};

/// `of_host` has the addresses of the URL's host, if it has any. Throws std::system_error.
PathPlan plan_paths(const ClientOptions& options, const std::vector<io::Address>& of_host,
                    std::uint16_t port);

}  // namespace keyhole::client
