#pragma once

#include <cstdint>

namespace keyhole::client {

/// Tells whether this is still the process that made it. A forked child shares a client's sockets,
/// its reactor and its device with the parent, and has none of its threads, so it may not even
/// close them.
class ProcessMark {
 public:
  ProcessMark();

  bool is_inherited() const noexcept;
  /// Throws std::system_error with ECHILD if it is.
  void require_own() const;

 private:
  std::uint64_t generation_;
};

}  // namespace keyhole::client
