#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "keyhole/registration/clock.hpp"
#include "keyhole/rpcrdma/nfs3/types.hpp"
#include "keyhole/server/nfs3/duplicate_request_cache.hpp"

namespace keyhole::server {

/// Recently completed WRITEs, so that a late retransmission cannot undo what its client wrote next.
/// Unlike the DRC it takes no lock and allocates nothing: each WRITE leaves one word in a hash
/// table, which a later one may overwrite.
class RecentWrites {
 public:
  enum class Mark : std::uint64_t {};

  /// Once the write verifier has changed, the data may be lost, so a retransmission must run again.
  static Mark mark_of(const DuplicateRequestCache::Key& call,
                      const nfs3::Verifier& verifier) noexcept {
    return Mark{call.digest ^ std::bit_cast<std::uint64_t>(verifier)};
  }

  bool has(Mark mark, TimePoint now) const noexcept {
    const std::uint64_t word = words_[slot_of(mark)].load(std::memory_order_relaxed);
    return word == word_of(mark, now) || word == word_of(mark, now - epoch);
  }

  void add(Mark mark, TimePoint now) noexcept {
    words_[slot_of(mark)].store(word_of(mark, now), std::memory_order_relaxed);
  }

 private:
  static constexpr Duration epoch = std::chrono::minutes(2);
  static constexpr std::size_t slots = 16384;

  static std::size_t slot_of(Mark mark) noexcept {
    return static_cast<std::uint64_t>(mark) % slots;
  }
  static std::uint64_t word_of(Mark mark, TimePoint time) noexcept {
    return static_cast<std::uint64_t>(mark) +
           static_cast<std::uint64_t>(time.time_since_epoch() / epoch);
  }

  std::array<std::atomic<std::uint64_t>, slots> words_{};
};

}  // namespace keyhole::server
