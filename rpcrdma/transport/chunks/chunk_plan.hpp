#pragma once

#include <cstddef>
#include <cstdint>

namespace keyhole::transport {

/// The most segments in a chunk of ours: the number that RFC 8267 has every server accept.
inline constexpr std::size_t max_segments = 16;

/// One direction of a call.
struct MessageShape {
  std::size_t reduced_size = 0;  ///< the RPC message without its payload; for a reply, at most
  std::size_t payload_size = 0;
  std::size_t payload_segments = 1;  ///< at most, if it goes in a chunk
  std::size_t inline_threshold = 0;
};

/// Which chunks a call needs.
struct ChunkPlan {
  enum class CallForm : std::uint8_t {
    whole,      ///< all inline
    reduced,    ///< the payload in a Read chunk
    long_call,  ///< all in a position-zero chunk
  };

  CallForm call = CallForm::whole;
  bool write_chunk = false;
  bool reply_chunk = false;

  friend bool operator==(const ChunkPlan&, const ChunkPlan&) = default;
};

/// A payload goes inline if it fits and is cheap to copy, unless `always_chunk` is set.
ChunkPlan plan_chunks(const MessageShape& call, const MessageShape& reply,
                      bool always_chunk) noexcept;

}  // namespace keyhole::transport
