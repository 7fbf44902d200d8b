#pragma once

#include "keyhole/client/file.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::client {

/// Ends a listing that is being kept in memory, if the server never does.
class ListingBudget {
 public:
  /// Throws std::system_error.
  void charge(const DirectoryPage& page) {
    spent_ += page_cost;
    for (const DirectoryEntry& entry : page.entries) spent_ += entry_cost + entry.name.size();
    if (spent_ > limit) {
      throw_error(Errc::message_too_large,
                  "the listing has no end, or needs more than 1 GiB of memory; read it in pages");
    }
  }

 private:
  static constexpr std::size_t limit = 1024 * MiB;
  static constexpr std::size_t entry_cost = 320;
  static constexpr std::size_t page_cost = 8 * KiB;  // so that empty ones count too

  std::size_t spent_ = 0;
};

}  // namespace keyhole::client
