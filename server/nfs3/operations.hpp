#pragma once

#include "keyhole/server/nfs3/procedures.hpp"

namespace keyhole::server {

/// How one NFS procedure is served.
struct Operation {
  enum class Effect : std::uint8_t {
    none,
    syncs,    ///< and may be run twice
    writes,   ///< may be run twice, but the first run must not end after the client's next write
    changes,  ///< must not be run twice
  };

  /// Decodes the arguments, runs the procedure, and encodes its results. Returns their status.
  nfs3::Status (*run)(Request&) = nullptr;
  void (*refuse)(rpc::ServerCall&, nfs3::Status) = nullptr;
  Effect effect = Effect::none;
  /// How it uses an open file, if it can.
  std::optional<OpenFor> uses;
  FastPath* fast_path = nullptr;
};

/// Null for NULL, and for a number that no procedure has.
const Operation* find_operation(std::uint32_t number) noexcept;

}  // namespace keyhole::server
