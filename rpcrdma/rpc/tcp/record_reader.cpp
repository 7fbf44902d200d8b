#include "keyhole/rpcrdma/rpc/tcp/record_reader.hpp"

#include <cstring>

namespace keyhole::rpc {
namespace {
constexpr std::size_t read_ahead = 64 * KiB;
}

RecordReader::RecordReader(std::size_t max_record)
    : max_record_(max_record), buffer_(max_record + xdr::unit + read_ahead) {}

Extent RecordReader::room() noexcept {
  std::byte* const start = buffer_.bytes().data();
  if (mark_ != assembled_) {
    std::memmove(start, start + record_, assembled_);
    std::memmove(start + assembled_, start + mark_, end_ - mark_);
    end_ -= mark_ - assembled_;
    mark_ = assembled_;
    record_ = 0;
  }
  // Reading far past this fragment would only make more to move next time.
  std::size_t limit = end_;
  if (end_ - mark_ >= xdr::unit) {
    limit = mark_ + xdr::unit + (io::load_big<std::uint32_t>(start + mark_) & ~last_fragment);
  }
  return buffer_.bytes().first(std::min(limit + read_ahead, buffer_.bytes().size())).subspan(end_);
}

std::optional<xdr::Bytes> RecordReader::next() noexcept {
  std::byte* const start = buffer_.bytes().data();
  while (end_ - mark_ >= xdr::unit) {
    const auto mark = io::load_big<std::uint32_t>(start + mark_);
    const std::size_t length = mark & ~last_fragment;
    too_long_ = length > max_record_ - assembled_;
    const std::size_t fragment = mark_ + xdr::unit;
    if (too_long_ || length > end_ - fragment) break;

    if (assembled_ == 0) {
      record_ = fragment;
    } else {
      std::memmove(start + record_ + assembled_, start + fragment, length);
    }
    assembled_ += length;
    mark_ = fragment + length;
    if ((mark & last_fragment) != 0)
      return xdr::Bytes(start + record_, std::exchange(assembled_, 0));
  }
  return std::nullopt;
}

}  // namespace keyhole::rpc
