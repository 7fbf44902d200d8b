#pragma once

#include <optional>

#include "keyhole/rpcrdma/nfs3/types.hpp"
#include "keyhole/server/vfs/os/file_key.hpp"
#include "keyhole/server/vfs/util/hashing.hpp"

namespace keyhole::server {

enum class ExportId : std::uint64_t {};

/// Makes file handles that only the holder of its key can have made. Clients keep them across
/// restarts and upgrades, so their layout, which docs/server-state.md gives, must stay readable.
class HandleSealer {
 public:
  struct Contents {
    ExportId export_id{};
    FileKey file;
  };

  explicit HandleSealer(const HashKey& key) noexcept : key_(key) {}

  nfs3::FileHandle seal(const Contents& contents) const noexcept;
  /// Nothing, if the handle is not one of ours.
  std::optional<Contents> unseal(const nfs3::FileHandle& handle) const noexcept;

 private:
  HashKey key_;
};

}  // namespace keyhole::server
