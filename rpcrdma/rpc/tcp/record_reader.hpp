#pragma once

#include <optional>

#include "keyhole/registration/pages.hpp"
#include "keyhole/rpcrdma/rpc/xdr.hpp"

namespace keyhole::rpc {

/// Record marking (RFC 5531 section 11): each fragment follows a word that has its length, and this
/// bit if it is the record's last.
inline constexpr std::uint32_t last_fragment = 0x8000'0000;

/// Cuts a byte stream into records. No I/O: its owner reads into room(), and calls commit().
class RecordReader {
 public:
  explicit RecordReader(std::size_t max_record);

  /// Only when next() has returned nothing. It is then never empty.
  Extent room() noexcept;
  void commit(std::size_t size) noexcept { end_ += size; }

  /// The next whole record, valid until either function is called again.
  std::optional<xdr::Bytes> next() noexcept;

  /// Whether part of a record has come.
  bool holds_data() const noexcept { return assembled_ != 0 || mark_ != end_; }
  /// Frees the buffer's pages, if it holds no data.
  void shrink() const noexcept {
    if (!holds_data()) buffer_.discard();
  }

  /// A record is over the limit, and the stream cannot go on.
  bool too_long() const noexcept { return too_long_; }

 private:
  std::size_t max_record_;
  Pages buffer_;
  std::size_t record_ = 0;     // where the record in progress starts
  std::size_t assembled_ = 0;  // how much of it has been joined up there
  std::size_t mark_ = 0;       // the next fragment's mark
  std::size_t end_ = 0;
  bool too_long_ = false;
};

}  // namespace keyhole::rpc
