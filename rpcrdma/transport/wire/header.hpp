#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "keyhole/registration/keys.hpp"
#include "keyhole/rpcrdma/rpc/message.hpp"

/// RPC-over-RDMA version 1 (RFC 8166), for any ONC RPC program.
namespace keyhole::transport {

inline constexpr std::uint32_t protocol_version = 1;

enum class MessageType : std::uint32_t {
  message = 0,     ///< RDMA_MSG: the RPC message follows the header
  no_message = 1,  ///< RDMA_NOMSG: it is in a position-zero or Reply chunk
  padded = 2,      ///< RDMA_MSGP, obsolete
  done = 3,        ///< RDMA_DONE, obsolete
  error = 4,       ///< RDMA_ERROR
};

enum class ErrorCode : std::uint32_t { version = 1, chunk = 2 };

using Chunk = std::vector<RemoteSlice>;

struct ReadSegment {
  std::uint32_t position = 0;
  RemoteSlice slice;
};

/// The size of a header with no chunks, and what each kind of chunk adds to it.
inline constexpr std::size_t minimal_header_size = 28;
constexpr std::size_t read_chunk_size(std::size_t segments) { return 24 * segments; }
constexpr std::size_t write_chunk_size(std::size_t segments) { return 8 + (16 * segments); }
constexpr std::size_t reply_chunk_size(std::size_t segments) { return 4 + (16 * segments); }

/// Meant to be reused, so that its lists stop allocating.
class Header {
 public:
  static constexpr std::size_t max_write_chunks = 4;

  enum class Verdict : std::uint8_t {
    good,
    too_short,  ///< not even the XID can be trusted
    wrong_version,
    malformed,
  };

  rpc::Xid xid{};
  std::uint32_t version = protocol_version;
  std::uint32_t credits = 0;
  MessageType type = MessageType::message;

  std::vector<ReadSegment> read_list;

  ErrorCode error = ErrorCode::chunk;  ///< MessageType::error
  rpc::VersionRange versions;          ///< ErrorCode::version

  std::span<Chunk> write_list() noexcept { return std::span(writes_).first(write_count_); }
  std::span<const Chunk> write_list() const noexcept {
    return std::span(writes_).first(write_count_);
  }
  /// There must be fewer than max_write_chunks.
  Chunk& add_write_chunk() noexcept {
    Chunk& chunk = writes_[write_count_++];
    chunk.clear();
    return chunk;
  }

  /// Null if there is none.
  Chunk* reply_chunk() noexcept { return has_reply_ ? &reply_ : nullptr; }
  const Chunk* reply_chunk() const noexcept { return has_reply_ ? &reply_ : nullptr; }
  Chunk& add_reply_chunk() noexcept {
    has_reply_ = true;
    reply_.clear();
    return reply_;
  }

  void clear_chunks() noexcept {
    read_list.clear();
    write_count_ = 0;
    has_reply_ = false;
  }

  std::size_t size() const noexcept;
  void encode(xdr::Writer& out) const noexcept;
  /// Leaves `in` at whatever follows the header.
  Verdict decode(xdr::Reader& in);

 private:
  template <class Out>
  void write_to(Out& out) const noexcept;
  Verdict read_from(xdr::Reader& in);
  void decode_chunks(xdr::Reader& in);

  std::array<Chunk, max_write_chunks> writes_;
  std::size_t write_count_ = 0;
  Chunk reply_;
  bool has_reply_ = false;
};

inline std::size_t total_length(std::span<const RemoteSlice> chunk) noexcept {
  std::size_t total = 0;
  for (const RemoteSlice& segment : chunk) total += segment.length;
  return total;
}

}  // namespace keyhole::transport
