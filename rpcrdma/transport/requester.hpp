#pragma once

#include "keyhole/rpcrdma/rpc/client.hpp"
#include "keyhole/rpcrdma/transport/requester_options.hpp"

#pragma GCC visibility push(default)

namespace keyhole::transport {

/// ONC RPC over RDMA. `memory` must outlive the client. Throws std::system_error on bad options.
rpc::Connector rdma_connector(io::EventLoop& loop, const io::Address& server,
                              MemoryRegistry& memory, const RequesterOptions& options = {});

}  // namespace keyhole::transport

#pragma GCC visibility pop
