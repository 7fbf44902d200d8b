#pragma once

#include "keyhole/rpcrdma/fabric/iwarp/frame_reader.hpp"
#include "keyhole/rpcrdma/io/endian.hpp"
#include "support/data.hpp"

namespace keyhole::test {

inline Bytes operator+(Bytes first, const Bytes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Bytes frame_of(const Bytes& ulpdu) {
  Bytes frame(fabric::iwarp::frame_size(ulpdu.size()));
  io::store_big(frame.data(), static_cast<std::uint16_t>(ulpdu.size()));
  std::ranges::copy(ulpdu, frame.begin() + 2);
  fabric::iwarp::FrameCrc crc(true);
  crc.add(std::span(frame).first(frame.size() - 4));
  crc.store(&frame[frame.size() - 4]);
  return frame;
}

inline Bytes frame_of(const fabric::iwarp::SegmentHeader& header, const Bytes& payload) {
  Bytes ulpdu(header.size());
  header.encode(ulpdu.data());
  return frame_of(ulpdu + payload);
}

/// As recvmsg(2) would, if `most` bytes had arrived. Returns how many it took from `stream`.
inline std::size_t receive_into(std::span<iovec> pieces, std::span<const std::byte>& stream,
                                std::size_t most) {
  std::size_t taken = 0;
  for (const iovec& piece : pieces) {
    const std::size_t size = std::min({piece.iov_len, most - taken, stream.size() - taken});
    std::copy_n(stream.data() + taken, size, static_cast<std::byte*>(piece.iov_base));
    taken += size;
  }
  stream = stream.subspan(taken);
  return taken;
}

/// Keeps the payload of every frame, end to end, however it was delivered.
struct FrameCollector final : fabric::iwarp::FrameReader::Sink {
  using Header = fabric::iwarp::SegmentHeader;
  using Status = fabric::iwarp::FrameReader::Status;

  bool on_frame(std::span<const std::byte> ulpdu) override {
    const auto payload = ulpdu.subspan(fabric::iwarp::tagged_header_size);
    payloads.insert(payloads.end(), payload.begin(), payload.end());
    buffered += payload.size();
    return true;
  }
  Extents locate(const Header& /*header*/, std::size_t done, std::size_t size) override {
    placed.resize(size);
    target = Extent(placed).subspan(done);
    return {&target, 1};
  }
  bool on_placed(const Header& /*header*/, std::size_t /*size*/, std::size_t copied) override {
    payloads.insert(payloads.end(), placed.begin(), placed.end());
    buffered += copied;
    return true;
  }

  /// The stream arrives in segments of these sizes, over and over.
  Status feed(std::span<const std::byte> stream, const std::vector<std::size_t>& segments,
              bool bulk, bool crc = true) {
    fabric::iwarp::FrameReader reader(*this, crc);
    Status status = Status::ok;
    for (std::size_t index = 0; !stream.empty() && status == Status::ok; ++index) {
      status = reader.commit(
          receive_into(reader.prepare(bulk), stream, segments[index % segments.size()]));
    }
    return status;
  }

  Bytes payloads;
  std::size_t buffered = 0;
  Bytes placed;
  Extent target;
};

}  // namespace keyhole::test
