#pragma once

#include <sys/stat.h>

#include <ctime>
#include <tuple>

namespace keyhole::server {

/// A moment on the clock that stamps files, which moves only at each tick.
class CoarseTime {
 public:
  static CoarseTime now() noexcept {
    CoarseTime time;
    ::clock_gettime(CLOCK_REALTIME_COARSE, &time.time_);
    return time;
  }

  /// If this is false, the file last changed before this moment, and any later change will show.
  bool may_precede_change_of(const struct stat& file) const noexcept {
    return std::tie(time_.tv_sec, time_.tv_nsec) <=
           std::tie(file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  }

 private:
  timespec time_{};
};

}  // namespace keyhole::server
