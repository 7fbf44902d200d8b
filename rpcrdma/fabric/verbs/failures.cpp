#include "keyhole/rpcrdma/fabric/verbs/failures.hpp"

#include <fmt/format.h>

#include "keyhole/rpcrdma/io/os/socket.hpp"

namespace keyhole::fabric::verbs {

std::error_code no_device_error(const std::string& what) {
  return make_error(Errc::no_device,
                    what + "; use fabric=iwarp, or add a software device with 'rdma link add'");
}

std::error_code completion_error(ibv_wc_status status) {
  const bool access = status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_LOC_PROT_ERR ||
                      status == IBV_WC_LOC_ACCESS_ERR || status == IBV_WC_MW_BIND_ERR;
  return make_error(access ? Errc::access_violation : Errc::connection_lost,
                    std::string("an RDMA work request failed: ") + ibv_wc_status_str(status));
}

std::error_code connect_failure(const io::Address& peer, rdma_cm_event_type type, int status) {
  if (type == RDMA_CM_EVENT_ADDR_ERROR && (status == -ENODEV || status == -EADDRNOTAVAIL)) {
    return no_device_error("no RDMA device reaches " + peer.host());
  }
  constexpr int stale_connection = 10;
  if (type == RDMA_CM_EVENT_REJECTED && status == stale_connection) {
    return explain(errno_error(ESTALE),
                   peer.to_string() + " still remembers an earlier connection; try again");
  }
  const int fallback = type == RDMA_CM_EVENT_REJECTED ? ECONNREFUSED : EHOSTUNREACH;
  return io::connect_error(peer, errno_error(status < 0 ? -status : fallback));
}

std::string describe(const Device& device, const AsyncEvent& event) {
  switch (event.type) {
    case IBV_EVENT_PORT_ERR:
      return fmt::format("{}: port {} is down (PORT_ERR)", device.name(), event.port);
    case IBV_EVENT_PORT_ACTIVE:
      return fmt::format("{}: port {} is up (PORT_ACTIVE)", device.name(), event.port);
    // A removal raises this too, and it may come before the connection manager's event.
    case IBV_EVENT_DEVICE_FATAL:
      return device.name() + ": the device has failed or was removed (DEVICE_FATAL)";
    case IBV_EVENT_CQ_ERR: return device.name() + ": a completion queue has failed (CQ_ERR)";
    case IBV_EVENT_SRQ_ERR: return device.name() + ": a shared receive queue has failed (SRQ_ERR)";
    default: return std::string("the queue pair failed: ") + ibv_event_type_str(event.type);
  }
}

std::string describe(const std::string& device, rdma_cm_event_type type) {
  return device + (type == RDMA_CM_EVENT_ADDR_CHANGE
                       ? ": its address has moved, as when a bond fails over (ADDR_CHANGE)"
                       : ": the device was removed (DEVICE_REMOVAL)");
}

}  // namespace keyhole::fabric::verbs
