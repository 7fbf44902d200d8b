#pragma once

#include <sys/stat.h>

#include <ctime>
#include <tuple>

namespace keyhole::server {

/// A time on CLOCK_REALTIME_COARSE, which stamps files and advances only at each kernel tick.
class CoarseTime {
 public:
  static CoarseTime now() noexcept {
    CoarseTime time;
    ::clock_gettime(CLOCK_REALTIME_COARSE, &time.time_);
    return time;
  }

  bool may_precede(const timespec& stamp) const noexcept {
    return std::tie(time_.tv_sec, time_.tv_nsec) <= std::tie(stamp.tv_sec, stamp.tv_nsec);
  }

  /// If this is false, the file last changed before this moment, and any later change will show.
  bool may_precede_change_of(const struct stat& file) const noexcept {
    return may_precede(file.st_ctim);
  }

 private:
  timespec time_{};
};

}  // namespace keyhole::server
