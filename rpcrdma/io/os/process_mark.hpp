#pragma once

#include <cstdint>

namespace keyhole::io {

/// Detects a fork since the object was made. A forked child shares a loop's sockets, its reactor
/// and its device with the parent, and has none of its threads, so it may not even close them. Nor
/// may it call explain(), whose lock another thread may have held at the fork.
class ProcessMark {
 public:
  ProcessMark();

  bool is_inherited() const noexcept;

 private:
  std::uint64_t generation_;
};

}  // namespace keyhole::io
