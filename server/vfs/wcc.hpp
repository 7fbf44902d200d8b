#pragma once

#include <array>
#include <atomic>

#include "keyhole/registration/non_movable.hpp"
#include "keyhole/server/vfs/os/file_key.hpp"

namespace keyhole::server {

/// Tells a request whether another changed the same file at the same time. If so, the attributes
/// from before its own change would hide the other's from the client's cache, and are left out.
/// It takes no lock, and errs only by seeing an overlap where two files share a counter.
class WccRaceDetector {
 public:
  class Ticket : NonMovable {
   public:
    Ticket(WccRaceDetector& wcc_races, FileId file) noexcept
        : counter_(wcc_races.counters_[FileId::Hash()(file) % wcc_races.counters_.size()]),
          taken_at_(counter_ += started + running) {}
    ~Ticket() { counter_ -= running; }

    /// Whether no other ticket for the file has existed since this one was taken.
    bool alone() const noexcept { return taken_at_ % started == running && counter_ == taken_at_; }

   private:
    // Each counter has two fields.
    static constexpr std::uint64_t running = 1;
    static constexpr std::uint64_t started = 1U << 24U;

    std::atomic<std::uint64_t>& counter_;
    std::uint64_t taken_at_;
  };

 private:
  std::array<std::atomic<std::uint64_t>, 4096> counters_{};
};

}  // namespace keyhole::server
