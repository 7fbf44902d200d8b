#pragma once

#include <string>
#include <vector>

#include "keyhole/rpcrdma/diagnostics/audit/audit.hpp"

namespace keyhole::bench {

/// In plain sentences: whether the audit passed, and what the server reached under each strategy.
std::vector<std::string> conclusion_of(const std::string& device,
                                       const std::vector<diagnostics::Finding>& findings);

}  // namespace keyhole::bench
