#include "keyhole/rpcrdma/fabric/iwarp/frame_reader.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

#include "keyhole/rpcrdma/io/endian.hpp"
#include "keyhole/rpcrdma/io/os/send_batch.hpp"

namespace keyhole::fabric::iwarp {
namespace {

// Every valid frame is longer than this, so reading it never takes bytes of the frame after.
constexpr std::size_t tagged_prefix = length_field_size + tagged_header_size;
constexpr std::size_t buffer_size = 192 * KiB;
static_assert(buffer_size >= 2 * (largest_frame + tagged_prefix));

std::size_t ulpdu_size(std::span<const std::byte> frame) noexcept {
  return io::load_big<std::uint16_t>(frame.data());
}

}  // namespace

FrameReader::FrameReader(Sink& sink, bool crc) : sink_(sink), crc_(crc), buffer_(buffer_size) {}

std::span<iovec> FrameReader::prepare(bool bulk) {
  // A system call for each frame costs more than a copy when frames are the size of a packet.
  bulk_ = bulk && !peer_sends_small_frames_;
  pieces_.clear();
  // Placement starts here rather than in parse(): the frames before this one must first be handled,
  // since they can change which RDMA Writes the sink awaits.
  if (!placement_) begin_placement();
  if (placement_ && placement_->done < placement_->size) {
    const Extents target = sink_.locate(placement_->header, placement_->done, placement_->size);
    if (target.empty()) return {};
    for (const Extent piece : target) {
      pieces_.push_back({piece.data(), piece.size()});
      if (pieces_.size() == IOV_MAX) return pieces_;
    }
  }

  std::byte* const start = buffer_.bytes().data();
  if (begin_ == end_ || buffer_size - begin_ < largest_frame + tagged_prefix) {
    std::memmove(start, start + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  pieces_.push_back({start + end_, bulk_ ? bytes_to_next_payload() : buffer_size - end_});
  return pieces_;
}

std::size_t FrameReader::bytes_to_next_payload() const noexcept {
  std::size_t rest_of_frame = 0;
  if (placement_) {
    rest_of_frame = trailer_size(tagged_header_size + placement_->size);
  } else if (unread().size() >= tagged_prefix) {
    rest_of_frame = frame_size(ulpdu_size(unread()));
  }
  return rest_of_frame + tagged_prefix - unread().size();
}

FrameReader::Status FrameReader::commit(std::size_t size) {
  if (placement_) {
    for (const iovec& piece : pieces_) {
      const std::size_t placed =
          std::min({size, piece.iov_len, placement_->size - placement_->done});
      placement_->crc.add({static_cast<const std::byte*>(piece.iov_base), placed});
      placement_->done += placed;
      size -= placed;
    }
  }
  end_ += size;
  return parse();
}

FrameReader::Status FrameReader::parse() {
  while (true) {
    const std::span<const std::byte> bytes = unread();
    if (placement_) {
      if (placement_->done < placement_->size ||
          bytes.size() < trailer_size(tagged_header_size + placement_->size)) {
        return Status::ok;
      }
      const Placement finished = *placement_;
      placement_.reset();
      if (const Status status = finish_placement(finished); status != Status::ok) return status;
      continue;
    }

    if (bytes.size() < length_field_size) return Status::ok;
    const std::size_t ulpdu = ulpdu_size(bytes);
    if (bytes.size() < frame_size(ulpdu)) return Status::ok;

    const std::size_t covered = frame_size(ulpdu) - crc_field_size;
    FrameCrc crc(crc_);
    crc.add(bytes.first(covered));
    if (!crc.matches(&bytes[covered])) return Status::bad_crc;
    if (ulpdu < tagged_header_size) return Status::malformed;
    begin_ += frame_size(ulpdu);
    if (peer_sends_small_frames_ && ulpdu >= io::zero_copy_threshold) {
      peer_sends_small_frames_ = false;
    }
    if (!sink_.on_frame(bytes.subspan(length_field_size, ulpdu))) return Status::stopped;
  }
}

void FrameReader::begin_placement() {
  const std::span<const std::byte> bytes = unread();
  if (bytes.size() < tagged_prefix || !SegmentHeader::is_tagged(bytes[length_field_size])) return;
  const std::size_t ulpdu = ulpdu_size(bytes);
  const std::size_t size = ulpdu - std::min(ulpdu, tagged_header_size);
  const std::size_t buffered = bytes.size() - tagged_prefix;
  if (buffered >= size || (!bulk_ && size - buffered < io::zero_copy_threshold)) return;

  const SegmentHeader header = SegmentHeader::decode(&bytes[length_field_size]);
  const Extents target = sink_.locate(header, 0, size);
  if (target.empty()) return;

  scatter(bytes.subspan(tagged_prefix), target);
  placement_.emplace(Placement{header, size, buffered, buffered, FrameCrc(crc_)}).crc.add(bytes);
  begin_ = end_;
  if (!header.last) peer_sends_small_frames_ = ulpdu < io::zero_copy_threshold;
}

FrameReader::Status FrameReader::finish_placement(const Placement& placement) {
  const std::size_t padding = padding_size(tagged_header_size + placement.size);
  FrameCrc crc = placement.crc;
  crc.add(unread().first(padding));
  if (!crc.matches(&unread()[padding])) return Status::bad_crc;
  begin_ += padding + crc_field_size;
  const bool go_on = sink_.on_placed(placement.header, placement.size, placement.buffered);
  return go_on ? Status::ok : Status::stopped;
}

}  // namespace keyhole::fabric::iwarp
