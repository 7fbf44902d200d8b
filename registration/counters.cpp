#include "keyhole/registration/counters.hpp"

namespace keyhole {

std::vector<std::pair<std::string_view, std::uint64_t>> named_values(const Counters& counters) {
  static_assert(sizeof(Counters) == 29 * sizeof(std::uint64_t), "name the new counter below");
  return {
      {"registrations", counters.registrations},
      {"deregistrations", counters.deregistrations},
      {"transient_registrations", counters.transient_registrations},
      {"pins", counters.pins},
      {"pin_waits", counters.pin_waits},
      {"binds", counters.binds},
      {"fast_registrations", counters.fast_registrations},
      {"local_invalidations", counters.local_invalidations},
      {"remote_invalidations", counters.remote_invalidations},
      {"mapping_reuses", counters.mapping_reuses},
      {"remaps", counters.remaps},
      {"watermark_flushes", counters.watermark_flushes},
      {"timer_flushes", counters.timer_flushes},
      {"bytes_copied", counters.bytes_copied},
      {"bytes_buffered", counters.bytes_buffered},
      {"connections", counters.connections},
      {"calls", counters.calls},
      {"read_chunks", counters.read_chunks},
      {"write_chunks", counters.write_chunks},
      {"reply_chunks", counters.reply_chunks},
      {"long_calls", counters.long_calls},
      {"segments", counters.segments},
      {"discarded_messages", counters.discarded_messages},
      {"work_requests", counters.work_requests},
      {"doorbells", counters.doorbells},
      {"shared_receives", counters.shared_receives},
      {"receive_doorbells", counters.receive_doorbells},
      {"completions", counters.completions},
      {"prefetches", counters.prefetches},
  };
}

}  // namespace keyhole
