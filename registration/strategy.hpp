#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "keyhole/registration/clock.hpp"
#include "keyhole/registration/exposure.hpp"
#include "keyhole/registration/key_queue.hpp"
#include "keyhole/registration/memory_registry.hpp"
#include "keyhole/registration/route.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// What the peer will do to the memory.
enum class Direction : std::uint8_t { peer_reads, peer_writes };

constexpr Access remote_access(Direction direction) noexcept {
  return direction == Direction::peer_reads ? Access::remote_read : Access::remote_write;
}

/// The local rights that this side's device needs for a transfer in `direction`.
constexpr Access local_access(Direction direction) noexcept {
  return direction == Direction::peer_reads ? Access::none : Access::local_write;
}

struct MapRequest {
  Extents runs;  ///< at least one, none empty; the list lives until the mapping is unmapped
  Direction direction = Direction::peer_reads;
  std::size_t max_segments = 1;
};

/// What the peer's reply said about a mapping.
struct Outcome {
  std::size_t bytes_written = 0;
  std::optional<RemoteKey> invalidated;  ///< may belong to another mapping of the same call
};

/// The memory of one chunk, exposed to the peer under rkeys. Its strategy owns the Mapping.
class Mapping : NonMovable {
 public:
  enum class Fence : std::uint8_t {
    passed,   ///< the caller may have its memory back
    pending,  ///< not until `fenced` gets a successful completion
  };

  virtual ~Mapping() = default;

  /// How the peer addresses the memory, in order.
  std::span<const RemoteSlice> segments() const noexcept { return segments_; }

  /// Ends the mapping, once the peer has replied or if it never saw the rkeys. A call that is
  /// abandoned unanswered is not unmapped: its connection is dropped, and the strategy destroyed.
  virtual Fence unmap(const Outcome& outcome, Completer& fenced) = 0;

 protected:
  std::vector<RemoteSlice> segments_;
};

/// A memory registration strategy, for one connection. It is destroyed once the QP has stopped or
/// has run all that the strategy posted. Its destructor must invalidate every rkey that it made.
class Strategy : NonMovable {
 public:
  virtual ~Strategy() = default;

  /// `error` is clear on entry. On failure it sets that and returns null, having posted nothing.
  /// The transport recovers from Errc::pin_limit and Errc::busy by waiting, and from
  /// Errc::too_many_segments and Errc::unpinnable by copying.
  virtual Mapping* map(const MapRequest& request, std::error_code& error) = 0;
  /// For a strategy that chooses among others, as `auto` does: what it chooses, and why.
  virtual std::vector<Route> routes() const { return {}; }
};

struct StrategyTuning {
  std::size_t staging_limit = 16 * MiB;  ///< `bounce`: the most staging memory per connection
  std::size_t fmr_pool_size = 128;       ///< `fmr`: mappings kept before an idle one is remapped
  std::size_t fmr_watermark = 96;        ///< `fmr`: idle mappings at which all are unmapped
  std::chrono::milliseconds fmr_linger{100};  ///< `fmr`: the longest that one stays idle
};

/// All that a strategy may use. Everything here outlives it.
struct StrategyContext {
  ProtectionDomain& domain;
  KeyQueue& queue;
  Clock& clock;
  MemoryRegistry& memory;
  StrategyTuning tuning;
};

using StrategyFactory = std::function<std::unique_ptr<Strategy>(const StrategyContext&)>;

/// What a strategy amounts to on one device.
struct StrategyProfile {
  std::string mechanism;
  Exposure exposure;
  bool remote_invalidation = false;  ///< Send with Invalidate works on all of its rkeys
  bool page_lists = false;           ///< scattered memory makes one segment
};

struct StrategyType {
  std::string name;
  std::vector<std::string> aliases;
  /// If set, naming the strategy is not enough: the user must also give a `safety` that it meets.
  bool needs_consent = false;
  /// Returns nothing if the device cannot run it.
  std::function<std::optional<StrategyProfile>(const Capabilities&, const StrategyTuning&)> profile;
  StrategyFactory create;
};

}  // namespace keyhole

#pragma GCC visibility pop
