#include "keyhole/server/exec/log.hpp"

#include <fmt/format.h>

namespace keyhole::server {
namespace {

constexpr Duration window_length = std::chrono::seconds(10);
constexpr unsigned lines_in_window = 20;

}  // namespace

void Log::operator()(Kind kind, const std::string& message) {
  const auto& write = kind >= Kind::export_change ? config_.log_event : config_.log;
  if (!write) return;
  std::unique_lock lock(mutex_);
  Window& window = windows_[static_cast<std::size_t>(kind)];
  const TimePoint now = std::chrono::steady_clock::now();
  if (now >= window.end) window = {now + window_length, 0, window.left_out};
  if (window.lines == lines_in_window) {
    ++window.left_out;
    return;
  }
  const bool is_last = ++window.lines == lines_in_window;
  const std::uint64_t left_out = std::exchange(window.left_out, 0);
  lock.unlock();
  write(message +
        (left_out != 0 ? fmt::format(" ({} more of this kind were not logged)", left_out) : "") +
        (is_last ? " (more of this kind will not be logged for a few seconds)" : ""));
}

}  // namespace keyhole::server
