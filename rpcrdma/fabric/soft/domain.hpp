#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/soft/key_table.hpp"
#include "keyhole/rpcrdma/fabric/soft/pinner.hpp"

namespace keyhole::fabric::soft {

/// The local memory that a remote access resolves to. It is valid only until an rkey next changes,
/// so it must be resolved anew whenever other code may have run.
struct Target {
  std::vector<Extent> pieces;
  /// No region covers the memory, which may not be mapped: touch it only through the calls below.
  /// Only an rkey for the whole address space leads to such memory.
  bool unverified = false;

  /// These return false on a fault.
  bool copy_from(std::span<const std::byte> data) const noexcept;
  bool copy_to(std::byte* data) const noexcept;
};

/// The protection domain of `iwarp` and `loop`: it does what an adapter's translation tables do.
class Domain final : public ProtectionDomain {
 public:
  /// The domain that `options` names, or a new one. Throws std::system_error.
  static std::shared_ptr<Domain> open(const std::string& device, io::EventLoop& loop,
                                      const EndpointOptions& options);

  Domain(Capabilities capabilities, Pinning pinning, Counters& counters, IdlePins& idle_pins);

  Registration register_memory(Extents extents, Access access, std::error_code& error) override;
  void deregister(RegionHandle region) noexcept override;
  Key allocate_key(KeyKind kind, std::error_code& error) override;
  RemoteKey next_value(const Key& key) noexcept override;
  void free_key(KeyHandle key) noexcept override;

  AccessError execute(const KeyRequest& request, QueuePairId through);
  /// For the peer's Send with Invalidate.
  AccessError invalidate(RemoteKey key, QueuePairId through) noexcept;

  /// Checks the rkey, its QP, the access rights and the bounds.
  AccessError resolve(RemoteSlice slice, Access wanted, QueuePairId through, Target& target) const;
  bool allows_local(LocalSlice slice, Access wanted) const noexcept;

 private:
  using Entry = KeyTable::Entry;

  AccessError bind(Entry& window, const KeyRequest& request) const;
  bool in_a_region(Extent extent, Access wanted) const noexcept;
  static void close(Entry& key) noexcept;

  KeyTable table_;
  std::optional<Pinner> pinner_;
  mutable const Entry* last_local_ = nullptr;   // allows_local()'s first guess
  mutable const Entry* last_region_ = nullptr;  // in_a_region()'s first guess
};

}  // namespace keyhole::fabric::soft
