#pragma once

#include <netinet/in.h>

#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/server/exports/export.hpp"

namespace keyhole::server {

/// What an export's rules say to one call.
struct Admission {
  Admission(const rpc::ServerCall& call, const Caller& caller, const Export& exported) noexcept
      : options(exported.options_for(caller)) {
    if (options == nullptr) {
      error = exported.awaits_name_of(caller) ? EAGAIN : EACCES;
    } else if (options->secure && !call.over_rdma() && call.peer().port() >= IPPORT_RESERVED) {
      error = EPERM;
    }
  }

  /// Of a refusal, for the log.
  const char* reason() const noexcept {
    if (error == EPERM) return "its port is above 1023, and the export is not insecure";
    return error == EAGAIN ? "no name server says what its name is" : "no rule allows this address";
  }

  const ExportOptions* options;  ///< valid if there is no error
  int error = 0;
};

}  // namespace keyhole::server
