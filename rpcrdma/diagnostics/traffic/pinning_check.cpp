#include "keyhole/rpcrdma/diagnostics/traffic/pinning_check.hpp"

#include <sys/resource.h>

#include <fstream>
#include <list>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/pin_budget.hpp"
#include "keyhole/rpcrdma/diagnostics/check_failed.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/scratch_client.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"

namespace keyhole::diagnostics {
namespace {

constexpr std::size_t most_connections = 64;

std::size_t lower_memlock_limit() {
  const std::size_t limit = std::min(pin_budget::limit(), usual_memlock_limit);
  rlimit memlock{};
  if (::getrlimit(RLIMIT_MEMLOCK, &memlock) != 0) throw_errno("cannot read the memlock limit");
  memlock.rlim_cur = std::min<rlim_t>(memlock.rlim_cur, limit);
  if (::setrlimit(RLIMIT_MEMLOCK, &memlock) != 0) throw_errno("cannot lower the memlock limit");
  pin_budget::set_limit(limit);
  return limit;
}

std::size_t pinned_by_kernel() {
  std::ifstream status("/proc/self/status");
  std::size_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmPin:" && status >> kib) break;
  }
  return kib * KiB;
}

// Inline, so that it needs no more memory than the connection has.
void read_a_byte(ScratchClient& client) {
  std::byte byte{};
  io::run_task(client.loop(), client.read(0, {&byte, 1}));
}

}  // namespace

PinningFigures check_pinning(const Site& site) {
  PinningFigures figures{.limit = lower_memlock_limit()};
  // The estimates of queues are rough, and a provider pins a little for itself.
  const std::size_t tolerance = figures.limit / 8;
  const ScratchServer server(site, Pinning::pinned);
  std::list<ScratchClient> clients;
  while (!figures.ran_out && clients.size() < most_connections) {
    try {
      read_a_byte(clients.emplace_back(server, transport::RequesterOptions()));
      figures.connections = clients.size();
      figures.pinned = pinned_by_kernel();
      figures.charged = pin_budget::used();
    } catch (const std::system_error& failure) {
      // If it is the server's end that runs out, the client is only told that it was refused.
      const bool nearly_full = figures.charged + tolerance >= figures.limit;
      if (figures.connections == 0 || (failure.code() != Errc::pin_limit && !nearly_full)) throw;
      figures.ran_out = true;
      if (clients.size() > figures.connections) clients.pop_back();
    }
  }

  if (figures.pinned > figures.charged + tolerance) {
    throw CheckFailed(fmt::format("{} connections pinned {} KiB, but the budget was charged {} KiB",
                                  figures.connections, figures.pinned / KiB,
                                  figures.charged / KiB));
  }
  for (ScratchClient& client : clients) read_a_byte(client);
  return figures;
}

}  // namespace keyhole::diagnostics
