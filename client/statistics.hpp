#pragma once

#include <cstdint>
#include <optional>

#include "keyhole/registration/counters.hpp"
#include "keyhole/rpcrdma/rpc/connection_info.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

struct ClientStatistics {
  std::optional<rpc::ConnectionInfo> connection;  ///< nothing until there has been one
  std::uint32_t read_size = 0;                    ///< the most in one READ; 0 until mounted
  std::uint32_t write_size = 0;
  Counters counters;
  std::uint64_t bytes_read = 0;  ///< of files
  std::uint64_t bytes_written = 0;
};

}  // namespace keyhole

#pragma GCC visibility pop
