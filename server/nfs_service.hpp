#pragma once

#include "keyhole/server/workers.hpp"

namespace keyhole::server {

/// NFS version 3: answers on the event loop what will not block there, and passes on the rest.
class NfsService final : public rpc::Service {
 public:
  NfsService(Export& exported, OpenFiles& open_files, Workers& workers)
      : export_(exported), open_files_(open_files), workers_(workers) {}

  void serve(rpc::ServerCall& call) override;
  bool takes_payload(std::uint32_t procedure) const noexcept override {
    return nfs3::takes_payload(procedure);
  }

 private:
  bool read_on_loop(Request& request);
  bool write_on_loop(Request& request);

  Export& export_;
  OpenFiles& open_files_;
  Workers& workers_;
  TimePoint writes_blocked_until_;
};

}  // namespace keyhole::server
