#pragma once

#include <map>
#include <mutex>

#include "keyhole/registration/util/recycler.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/server/exec/loop_resources.hpp"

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

/// MOUNT version 3 on one event loop.
class MountService final : public rpc::Service {
 public:
  MountService(LoopResources& resources, MountList& mounts);
  ~MountService();

  void serve(rpc::ServerCall& call) override;
  bool takes_payload(std::uint32_t /*procedure*/) const noexcept override { return false; }

 private:
  class MountCall;

  void unmount(rpc::ServerCall& call);
  void list_mounts(rpc::ServerCall& call) const;
  void list_exports(rpc::ServerCall& call) const;

  LoopResources& resources_;
  MountList& mounts_;
  Recycler<MountCall> mountings_;
};

}  // namespace keyhole::server
