#pragma once

#include <sys/uio.h>

#include <span>
#include <vector>

#include "keyhole/registration/pages.hpp"

namespace keyhole::io {

/// Payloads from this size up are never copied on their way to or from a socket or a device.
inline constexpr std::size_t zero_copy_threshold = 16 * KiB;

/// Bytes for one system call to send: small pieces copied together, large ones left where they are.
class SendBatch {
 public:
  /// What can be copied into a batch that is not full.
  static constexpr std::size_t guaranteed_room = 68 * KiB;

  SendBatch();

  /// Whether the batch must be sent before more is added.
  bool full() const noexcept;
  bool empty() const noexcept { return sent_ == added_; }

  /// How many more extents may be referred to, leaving room for a copy before and after them.
  std::size_t spare_references() const noexcept;

  /// Returns where to put the next `size` bytes.
  std::byte* extend(std::size_t size);
  /// Appends `bytes` without a copy. They must not change until sent() reaches the new added().
  void refer(Extent bytes);

  std::span<iovec> unsent() noexcept { return std::span(pieces_).subspan(first_unsent_); }
  void consume(std::size_t size) noexcept;
  /// Frees the pages of the copy buffer, if the batch is empty.
  void shrink() const noexcept {
    if (empty()) copies_.discard();
  }

  /// Positions in the stream, which do not restart with each batch.
  std::uint64_t added() const noexcept { return added_; }
  std::uint64_t sent() const noexcept { return sent_; }

 private:
  Pages copies_;
  std::size_t copied_ = 0;
  std::vector<iovec> pieces_;
  std::size_t first_unsent_ = 0;
  std::uint64_t start_ = 0;
  std::uint64_t added_ = 0;
  std::uint64_t sent_ = 0;
};

}  // namespace keyhole::io
