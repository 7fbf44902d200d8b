#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace keyhole::server {

/// What the latest reads of one descriptor say about the next. The kernel's own guess takes random
/// reads for sequential ones once some of the file is cached, and then reads ahead for nothing.
class ReadPattern {
 public:
  /// Turns the descriptor's read-ahead off once reads are random, and on again when they are not.
  void note_read(int descriptor, std::uint64_t offset, std::size_t size) noexcept;
  bool is_random() const noexcept { return random_; }

  void note_miss() noexcept { reads_until_retry_ = reads_after_miss; }
  /// After a miss the page cache is not tried for a while, since each try costs a system call.
  bool is_likely_cached() const noexcept { return reads_until_retry_ == 0; }

 private:
  static constexpr unsigned reads_after_miss = 32;

  std::array<std::uint64_t, 8> stream_ends_{};  // several readers may share the descriptor
  std::size_t next_stream_ = 0;
  unsigned jumps_ = 0;
  bool random_ = false;
  unsigned reads_until_retry_ = 0;
};

}  // namespace keyhole::server
