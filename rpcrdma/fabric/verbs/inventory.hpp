#pragma once

#include <string>
#include <vector>

#include "keyhole/rpcrdma/io/address.hpp"

namespace keyhole::fabric::verbs {

struct DeviceListing {
  struct Port {
    int number = 0;
    std::string state;  ///< "active", "down" and so on
    std::string link;   ///< "InfiniBand" or "Ethernet"
  };

  std::string name;
  bool iwarp = false;
  bool on_demand_paging = false;
  std::vector<Port> ports;
  std::vector<io::Address> addresses;  ///< of this machine, that lead to the device; IPv4 first
  std::string problem;                 ///< if it could not be opened
};

/// This machine's RDMA devices; none if its kernel has no RDMA.
std::vector<DeviceListing> list_devices();

/// False in a build without libibverbs, which lists no devices.
bool is_built_in() noexcept;

}  // namespace keyhole::fabric::verbs
