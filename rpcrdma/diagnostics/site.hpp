#pragma once

#include <optional>
#include <string>
#include <vector>

#include "keyhole/registration/capabilities.hpp"
#include "keyhole/rpcrdma/fabric/kind.hpp"
#include "keyhole/rpcrdma/io/address.hpp"

namespace keyhole::diagnostics {

/// Where on this machine both ends of a connection are opened.
struct Site {
  fabric::Kind fabric = fabric::Kind::iwarp;
  io::Address address = io::Address::loopback();

  /// Fills in what is left out: the first RDMA device that has an address, or else `iwarp` on
  /// loopback. Throws std::system_error.
  static Site choose(std::optional<fabric::Kind> fabric, const std::string& address);

  /// Found by connecting. Throws std::system_error.
  Capabilities capabilities() const;
};

}  // namespace keyhole::diagnostics
