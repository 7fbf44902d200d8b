#pragma once

#include <string>

#include "keyhole/rpcrdma/diagnostics/site.hpp"

namespace keyhole::diagnostics {

/// Cancels a read that a stalled server holds, and lets the server go on once the read has ended.
/// Its RDMA Write must then not arrive. Throws CheckFailed or std::system_error.
void check_fence(const Site& site, const std::string& strategy);

}  // namespace keyhole::diagnostics
