#pragma once

#include <chrono>

#include "keyhole/rpcrdma/fabric/seam/pair.hpp"
#include "support/matrix.hpp"

namespace keyhole::test {

/// Only ever reached by a test that is failing.
inline constexpr Duration patience = std::chrono::seconds(60);

/// Records the completions that it is given.
struct Recorder final : Completer {
  void on_completion(const Completion& completion) override { seen.push_back(completion); }
  std::vector<Completion> seen;
};

/// A connection on a loop of its own. `counters` are the owner's.
struct Connected {
  explicit Connected(const Fabric& fabric, fabric::EndpointOptions options = {})
      : pair(loop, fabric.kind, fabric.address, counted(options, counters),
             counted(options, peer_counters)) {}

  ProtectionDomain& domain() const { return *pair.owner().domain(); }

  [[nodiscard]] bool await(const Recorder& recorder, std::size_t count = 1) {
    return loop.run_until([&] { return recorder.seen.size() >= count; }, patience);
  }

  static fabric::EndpointOptions counted(fabric::EndpointOptions options, Counters& into) {
    options.counters = &into;
    return options;
  }

  Counters counters;
  Counters peer_counters;
  io::OwnedLoop loop;
  fabric::Pair pair;
};

}  // namespace keyhole::test
