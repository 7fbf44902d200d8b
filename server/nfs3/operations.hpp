#pragma once

#include "keyhole/server/nfs3/procedures.hpp"

namespace keyhole::server {

/// How one NFS procedure is served.
struct Operation {
  enum class Effect : std::uint8_t {
    none,
    syncs,    ///< makes data durable; idempotent
    writes,   ///< idempotent, but must not finish after the client's next WRITE
    changes,  ///< not idempotent, so the DRC keeps its reply
  };

  /// Decodes the arguments, runs the procedure, and encodes its results. Returns their status.
  nfs3::Status (*run)(Request&) = nullptr;
  void (*refuse)(rpc::ServerCall&, nfs3::Status) = nullptr;
  Effect effect = Effect::none;
  /// Set if the procedure can use a file from the FileCache.
  std::optional<OpenFor> uses;
  FastPath* fast_path = nullptr;
  /// It can take long even on a file system that is in memory.
  bool is_lengthy = false;
};

/// Null for NULL, and for a number that no procedure has.
const Operation* find_operation(std::uint32_t number) noexcept;

}  // namespace keyhole::server
