#include "keyhole/rpcrdma/fabric/testbed.hpp"

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/seam/pair.hpp"

namespace keyhole::fabric {
namespace {

void check_fits(std::size_t size, RemoteSlice slice) {
  if (size <= slice.length) return;
  throw_if(explain(errno_error(EINVAL),
                   "the data is longer than the slice; to overstep a key, lengthen the slice"));
}

}  // namespace

struct Testbed::State {
  State(Kind kind, const io::Address& address)
      : pair(loop, kind, address, {.counters = &owner_counters},
             {.counters = &peer_counters, .probe_windows = false}) {}

  io::OwnedLoop loop;
  Counters owner_counters;
  Counters peer_counters;
  Pair pair;
};

Testbed::Testbed(Kind kind, const io::Address& address)
    : state_(std::make_unique<State>(kind, address)) {}

Testbed::~Testbed() = default;

ProtectionDomain& Testbed::domain() const noexcept { return *state_->pair.owner().domain(); }

KeyQueue& Testbed::queue() const noexcept { return state_->pair.owner(); }

bool Testbed::settle() { return state_->pair.round_trip(); }

bool Testbed::peer_writes(std::span<const std::byte> data, RemoteSlice target) {
  check_fits(data.size(), target);
  return settle() && state_->pair.write(data, target);
}

bool Testbed::peer_reads(RemoteSlice source, Extent data) {
  check_fits(data.size(), source);
  return settle() && state_->pair.read(source, data);
}

}  // namespace keyhole::fabric
