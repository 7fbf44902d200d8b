#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "keyhole/rpcrdma/diagnostics/adapter/features.hpp"
#include "keyhole/rpcrdma/fabric/verbs/inventory.hpp"

namespace keyhole::diagnostics {

/// What an RDMA device says of itself.
struct Adapter {
  struct Port {
    int number = 0;
    std::string state;
    unsigned mtu = 0;
    std::vector<std::string> gid_types;
    std::optional<io::Address> address;
  };

  std::string driver;
  std::string firmware;
  std::uint32_t vendor_id = 0;
  std::uint32_t part_id = 0;
  std::string link;  ///< "InfiniBand", "RoCE", "iWARP", or "none" if it has no connections
  std::optional<unsigned> numa_node;
  std::string sysfs_folder;
  /// Named as in ibv_device_attr, and then max_inline_data and num_comp_vectors.
  std::vector<std::pair<std::string, std::uint64_t>> limits;
  std::map<Feature, bool> advertised;  ///< without those that have no attribute
  std::vector<Port> ports;
};

/// Throws std::system_error if the device cannot be opened.
Adapter describe_adapter(const fabric::verbs::DeviceListing& listing);

/// Whether the device's provider has refused to post a Send with Invalidate in this process.
bool has_refused_send_with_invalidate(const std::string& device);

/// That of the libibverbs in use, such as "44.0". Empty if its file name does not say.
std::string rdma_core_version();

}  // namespace keyhole::diagnostics
