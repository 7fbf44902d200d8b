#pragma once

#include <sys/uio.h>

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "keyhole/registration/pages.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/mpa.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/segment.hpp"

namespace keyhole::fabric::iwarp {

/// Cuts a byte stream into MPA frames, however TCP has segmented it. It does no I/O: its owner
/// reads into what prepare() returns and then calls commit().
///
/// Small frames are read many at a time into a buffer. The payload of a large tagged frame is read
/// straight to its destination, which is looked up before each read, as its STag may be gone.
class FrameReader {
 public:
  class Sink {
   public:
    /// A whole frame whose CRC is good. Returning false stops the reader.
    virtual bool on_frame(std::span<const std::byte> ulpdu) = 0;

    /// Where the tagged payload's bytes from `done` to `size` go; empty if they cannot be placed
    /// directly. At the start of a frame the payload is then buffered; later on, the stream fails.
    /// The CRC has not been checked yet, so the header may be damaged too.
    virtual Extents locate(const SegmentHeader& header, std::size_t done, std::size_t size) = 0;
    /// The payload is in place, `buffered` bytes of it by a copy, and the CRC is good.
    virtual bool on_placed(const SegmentHeader& header, std::size_t size, std::size_t buffered) = 0;

   protected:
    ~Sink() = default;
  };

  enum class Status : std::uint8_t { ok, stopped, bad_crc, malformed };

  FrameReader(Sink& sink, bool crc);

  /// With `bulk`, reads no further than the next header, so that no large payload is buffered.
  /// Returns nothing if the frame that is being placed has lost its destination.
  std::span<iovec> prepare(bool bulk);
  Status commit(std::size_t size);
  /// Frees the buffer's pages, if it holds no unread bytes.
  void shrink() const noexcept {
    if (begin_ == end_) buffer_.discard();
  }

 private:
  struct Placement {
    SegmentHeader header;
    std::size_t size = 0;
    std::size_t done = 0;
    std::size_t buffered = 0;
    FrameCrc crc;
  };

  std::span<const std::byte> unread() const noexcept {
    return buffer_.bytes().subspan(begin_, end_ - begin_);
  }
  std::size_t bytes_to_next_payload() const noexcept;
  Status parse();
  Status finish_placement(const Placement& placement);
  void begin_placement();

  Sink& sink_;
  bool crc_;
  bool bulk_ = false;
  bool peer_sends_small_frames_ = false;
  Pages buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::optional<Placement> placement_;
  std::vector<iovec> pieces_;
};

}  // namespace keyhole::fabric::iwarp
