#pragma once

#include "keyhole/rpcrdma/diagnostics/site.hpp"

namespace keyhole::bench {

using diagnostics::Site;

}  // namespace keyhole::bench
