#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "keyhole/registration/key_queue.hpp"
#include "keyhole/rpcrdma/fabric/kind.hpp"
#include "keyhole/rpcrdma/io/address.hpp"

#pragma GCC visibility push(default)

namespace keyhole::fabric {

/// A connection from this process to itself, for trying regions, windows and strategies on a real
/// fabric. The caller makes keys at one end, and has the peer at the other end use them. Every
/// function blocks, and throws std::system_error if the fabric stops answering.
class Testbed : NonMovable {
 public:
  /// For `verbs`, `address` must be this machine's on an RDMA device.
  explicit Testbed(Kind kind, const io::Address& address = io::Address::loopback());
  /// Regions and windows must be destroyed first, and only after settle() or a refused access.
  ~Testbed();

  ProtectionDomain& domain() const noexcept;
  KeyQueue& queue() const noexcept;

  /// Waits until all that was posted to the queue has run. Returns whether the connection survived.
  bool settle();

  /// These settle first, and return whether the access was honoured. A refusal ends the connection,
  /// as it does on any RDMA device.
  bool peer_writes(std::span<const std::byte> data, RemoteSlice target);
  bool peer_reads(RemoteSlice source, Extent data);

 private:
  struct [[gnu::visibility("hidden")]] State;

  std::unique_ptr<State> state_;
};

}  // namespace keyhole::fabric

#pragma GCC visibility pop
