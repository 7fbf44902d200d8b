#pragma once

#include "keyhole/server/workers.hpp"

namespace keyhole::server {

/// MOUNT version 3. It keeps no list of mounts, which nothing in NFS depends on.
class MountService final : public rpc::Service {
 public:
  MountService(Export& exported, Workers& workers) : export_(exported), workers_(workers) {}

  void serve(rpc::ServerCall& call) override;
  bool takes_payload(std::uint32_t /*procedure*/) const noexcept override { return false; }

 private:
  void list_exports(rpc::ServerCall& call) const;

  Export& export_;
  Workers& workers_;
};

}  // namespace keyhole::server
