#include "keyhole/rpcrdma/fabric/seam/window_probe.hpp"

#include <algorithm>

#include "keyhole/registration/window.hpp"
#include "keyhole/rpcrdma/fabric/seam/pair.hpp"

namespace keyhole::fabric {
namespace {

constexpr std::size_t window_start = 1000;
constexpr std::size_t window_size = 1000;

// One window on a connection of its own, since a refused access ends the connection.
class Trial {
 public:
  Trial(io::OwnedLoop& loop, Kind kind, const io::Address& local, const EndpointOptions& options)
      : pair_(loop, kind, local, options, options) {}
  ~Trial() { pair_.disconnect(); }

  const Capabilities& device() const { return pair_.owner().domain()->capabilities(); }

  /// Returns whether the window works.
  bool open(WindowType type) {
    ProtectionDomain& domain = *pair_.owner().domain();
    parent_ = Region(domain, page_.bytes(), Access::bind | Access::local_write);
    window_ = Window(domain, type);
    slice_ = window_.bind(pair_.owner(), parent_, page_.bytes().subspan(window_start, window_size),
                          Access::remote_write);
    return pair_.round_trip() && lands_at(window_start + 1);
  }

  bool lands_at(std::size_t offset) {
    const std::byte mark{0xA5};
    pair_.write({&mark, 1}, slice_.subslice(offset - window_start, 1));
    return page_.bytes()[offset] == mark;
  }

  /// After open().
  Duration time_windows(WindowType type) {
    constexpr int batch = 8;
    while (others_.size() < batch) others_.emplace_back(*pair_.owner().domain(), type);
    Duration least = Duration::max();
    for (int round = 0; round < 4; ++round) {
      const TimePoint start = std::chrono::steady_clock::now();
      for (Window& window : others_) {
        window.bind(pair_.owner(), parent_, page_.bytes(), Access::remote_read);
      }
      for (Window& window : others_) {
        window.invalidate(pair_.owner(), &window == &others_.back() ? &ignored_ : nullptr);
      }
      pair_.owner().settle_invalidations();
      least = std::min(least, std::chrono::steady_clock::now() - start);
    }
    return least / batch;
  }

  bool invalidation_is_reported() {
    return pair_.round_trip(slice_.key) && pair_.invalidated() == slice_.key;
  }

 private:
  struct : Completer {
    void on_completion(const Completion& /*completion*/) override {}
  } ignored_;
  Pages page_{1};
  Pair pair_;
  Region parent_;
  Window window_;
  std::vector<Window> others_;
  RemoteSlice slice_;
};

}  // namespace

WindowFindings probe_windows(Kind kind, const io::Address& local, Pinning pinning) {
  Counters counters;
  io::OwnedLoop loop;
  const EndpointOptions options{
      .counters = &counters, .pinning = pinning, .max_receives = 2, .probe_windows = false};

  WindowFindings findings;
  Capabilities device;
  {
    Trial trial(loop, kind, local, options);
    device = trial.device();
    const WindowType type = device.narrow_windows ? WindowType::narrow : WindowType::wide;
    if ((device.narrow_windows || device.wide_windows) && trial.open(type)) {
      findings.cost = trial.time_windows(type);
      findings.invalidation_reported =
          device.narrow_windows && device.sends_invalidation && trial.invalidation_is_reported();
    }
  }

  const auto enforces = [&](WindowType type) {
    const auto refuses = [&](std::size_t offset) {
      Trial trial(loop, kind, local, options);
      return trial.open(type) && !trial.lands_at(offset);
    };
    return refuses(window_start + window_size) && refuses(window_start - 1);
  };
  findings.bounds_enforced = (device.wide_windows || device.narrow_windows) &&
                             (!device.wide_windows || enforces(WindowType::wide)) &&
                             (!device.narrow_windows || enforces(WindowType::narrow));
  return findings;
}

}  // namespace keyhole::fabric
