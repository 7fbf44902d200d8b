#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "keyhole/registration/clock.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/server/vfs/util/bounded_map.hpp"
#include "keyhole/server/vfs/util/hashing.hpp"

namespace keyhole::server {

/// The duplicate request cache (DRC), which keeps a retransmitted call from running twice. A call
/// is known by its XID, procedure, uid and arguments, and by its client's address without the port,
/// so the retransmission may come on another connection, transport or loop. Thread-safe.
class DuplicateRequestCache : NonMovable {
 public:
  /// Nothing, if the call ended without results.
  using Results = std::optional<xdr::Bytes>;

  struct Key {
    rpc::Xid xid{};
    std::uint64_t digest = 0;

    friend bool operator==(const Key&, const Key&) = default;
    struct Hash {
      std::size_t operator()(const Key& key) const noexcept { return key.digest; }
    };
  };

  /// One transmission ("copy") of a call, from begin() until finish(), repeat() or supersede().
  class InProgress {
   public:
    /// This copy must not run, but reply with `results`. On any thread; it must not call the DRC.
    virtual void repeat(Results results) noexcept = 0;
    /// As repeat(), but this copy is to be dropped, because another will carry the reply.
    virtual void supersede() noexcept = 0;
    /// The connection's peer. The DRC compares these by pointer, to tell connections apart.
    virtual const io::Address& connection() const noexcept = 0;

   protected:
    ~InProgress() = default;

   private:
    friend class DuplicateRequestCache;
    Key key_;
    InProgress* next_ = nullptr;  // in its bucket, or among the copies that wait with it
    InProgress* copies_ = nullptr;
  };

  Key key_of(rpc::ServerCall& call) const noexcept;

  /// Whether a call with this XID may be running. It takes no lock.
  bool may_be_running(rpc::Xid xid) const noexcept {
    return running_[bucket_of(xid)].load(std::memory_order_acquire) != nullptr;
  }

  /// Returns whether the call is to run. If not, it is a retransmission, and gets repeat(), now or
  /// when the original has run, or else supersede().
  bool begin(InProgress& call, const Key& key);
  /// In place of begin(), for a call that is running already.
  void enter(InProgress& call, const Key& key) noexcept;
  /// Answers the retransmissions that are waiting. With `keep`, caches the reply for later ones.
  void finish(InProgress& call, Results results, bool keep) noexcept;

 private:
  struct Kept {
    TimePoint until;
    std::vector<std::byte> results;
  };

  static constexpr std::size_t buckets = 4096;
  static std::size_t bucket_of(rpc::Xid xid) noexcept {
    return (static_cast<std::uint32_t>(xid) * 0x9E3779B1U) >> 20U;
  }

  void link(InProgress& call, const Key& key) noexcept;

  HashKey secret_ = random_key();
  std::mutex mutex_;
  std::array<std::atomic<InProgress*>, buckets> running_{};
  BoundedMap<Key, Kept, Key::Hash> kept_{32 * MiB,
                                         [](const Kept& kept) { return kept.results.size(); }};
};

}  // namespace keyhole::server
