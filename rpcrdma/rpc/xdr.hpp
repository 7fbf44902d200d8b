#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "keyhole/registration/memory.hpp"
#include "keyhole/rpcrdma/io/endian.hpp"

#pragma GCC visibility push(default)

/// XDR (RFC 4506) over memory that the caller provides. Neither cursor can leave its bounds: it
/// fails instead, and stays failed, so that one check at the end covers a whole message.
namespace keyhole::xdr {

using Bytes = std::span<const std::byte>;

inline constexpr std::size_t unit = 4;

constexpr std::size_t padded(std::size_t size) noexcept { return round_up(size, unit); }
constexpr std::size_t padding(std::size_t size) noexcept { return padded(size) - size; }
/// Whether `size` bytes and their padding fit in `room`. Unlike padded(), it cannot overflow.
constexpr bool fits(std::size_t size, std::size_t room) noexcept {
  return size <= room - (room % unit);
}

/// After a failure it returns zeros and empty spans.
class Reader {
 public:
  Reader() = default;
  explicit Reader(Bytes bytes) noexcept : rest_(bytes) {}

  bool ok() const noexcept { return ok_; }
  Bytes rest() const noexcept { return rest_; }

  void fail() noexcept {
    ok_ = false;
    rest_ = {};
  }

  std::uint32_t u32() noexcept { return number<std::uint32_t>(); }
  std::uint64_t u64() noexcept { return number<std::uint64_t>(); }

  bool boolean() noexcept {
    const std::uint32_t value = u32();
    if (value > 1) fail();
    return value == 1;
  }

  /// Skips the padding too.
  Bytes fixed_opaque(std::size_t size) noexcept {
    if (!fits(size, rest_.size())) {
      fail();
      return {};
    }
    const Bytes bytes = rest_.first(size);
    rest_ = rest_.subspan(padded(size));
    return bytes;
  }

  Bytes opaque(std::size_t limit = UINT32_MAX) noexcept {
    const std::uint32_t size = u32();
    if (size > limit) fail();
    return fixed_opaque(size);
  }

 private:
  template <class T>
  T number() noexcept {
    if (rest_.size() < sizeof(T)) [[unlikely]] {
      fail();
      return 0;
    }
    return io::load_big<T>(std::exchange(rest_, rest_.subspan(sizeof(T))).data());
  }

  Bytes rest_;
  bool ok_ = true;
};

class Writer {
 public:
  Writer() = default;
  explicit Writer(Extent buffer) noexcept : buffer_(buffer) {}

  bool ok() const noexcept { return ok_; }
  Extent written() const noexcept { return buffer_.first(size_); }
  Extent room() const noexcept { return buffer_.subspan(size_); }

  void fail() noexcept {
    ok_ = false;
    buffer_ = written();
  }

  void u32(std::uint32_t value) noexcept { number(value); }
  void u64(std::uint64_t value) noexcept { number(value); }

  /// Adds the padding, and returns the `size` bytes before it for the caller to fill.
  Extent reserve(std::size_t size) noexcept {
    if (!fits(size, buffer_.size() - size_)) {
      fail();
      return {};
    }
    const Extent bytes = buffer_.subspan(size_, size);
    if (size % unit != 0) std::fill_n(bytes.data() + size, padding(size), std::byte{0});
    size_ += padded(size);
    return bytes;
  }

  void fixed_opaque(Bytes bytes) noexcept {
    const Extent target = reserve(bytes.size());
    std::copy_n(bytes.data(), target.size(), target.data());
  }

  void opaque(Bytes bytes) noexcept {
    u32(static_cast<std::uint32_t>(bytes.size()));
    fixed_opaque(bytes);
  }

 private:
  template <class T>
  void number(T value) noexcept {
    if (size_ + sizeof value > buffer_.size()) [[unlikely]]
      return fail();
    io::store_big(buffer_.data() + size_, value);
    size_ += sizeof value;
  }

  Extent buffer_;
  std::size_t size_ = 0;
  bool ok_ = true;
};

/// Takes the place of a Writer, to learn how much it would write.
class Sizer {
 public:
  std::size_t size() const noexcept { return size_; }

  void u32(std::uint32_t value) noexcept { size_ += sizeof value; }
  void u64(std::uint64_t value) noexcept { size_ += sizeof value; }
  void fixed_opaque(Bytes bytes) noexcept { size_ += padded(bytes.size()); }
  void opaque(Bytes bytes) noexcept { size_ += unit + padded(bytes.size()); }

 private:
  std::size_t size_ = 0;
};

}  // namespace keyhole::xdr

#pragma GCC visibility pop
