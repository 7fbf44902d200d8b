#pragma once

#include <map>
#include <mutex>

#include "keyhole/registration/util/recycler.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/server/exec/workers.hpp"
#include "keyhole/server/exports/export_set.hpp"

namespace keyhole::server {

/// Which client says that it has mounted what. It is only for `showmount`: nothing depends on it,
/// and it neither outlives the server nor grows without bound. Thread-safe.
class MountList {
 public:
  using Entry = std::pair<std::string, std::string>;  ///< a client and a path

  void add(Entry entry);
  /// Undoes one add(). Without a path, it undoes all of the client's.
  void remove(const std::string& client, std::optional<std::string_view> path);
  std::map<Entry, std::size_t> entries() const;

 private:
  mutable std::mutex mutex_;
  std::map<Entry, std::size_t> entries_;  // with the number of mounts
  std::size_t bytes_ = 0;
};

/// MOUNT version 3 on one event loop. The workers must have stopped when it is destroyed.
class MountService final : public rpc::Service {
 public:
  MountService(io::EventLoop& loop, const ExportSnapshot& exports, MountList& mounts,
               ExportWorkers& workers);
  ~MountService();

  void serve(rpc::ServerCall& call) override;
  bool takes_payload(std::uint32_t /*procedure*/) const noexcept override { return false; }

 private:
  class MountCall;

  void unmount(rpc::ServerCall& call);
  void list_mounts(rpc::ServerCall& call) const;
  void list_exports(rpc::ServerCall& call) const;

  io::EventLoop& loop_;
  const ExportSnapshot& exports_;
  MountList& mounts_;
  ExportWorkers& workers_;
  Recycler<MountCall> mountings_;
};

}  // namespace keyhole::server
