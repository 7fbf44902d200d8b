#include "keyhole/client/cache/replay.hpp"

#include "keyhole/registration/error.hpp"

namespace keyhole::client {

io::Task<> make_stable(UnstableWrites& writes) {
  constexpr int most_replays = 20;
  for (int replays = 0; writes.needs_commit(); ++replays) {
    try {
      co_return co_await writes.commit();
    } catch (const std::system_error& failure) {
      if (failure.code() != Errc::writes_lost || replays == most_replays) throw;
    }
    co_await writes.send_again();
  }
}

}  // namespace keyhole::client
