#include "keyhole/rpcrdma/diagnostics/traffic/fence_check.hpp"

#include <algorithm>

#include "keyhole/rpcrdma/diagnostics/check_failed.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/scratch_client.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"

namespace keyhole::diagnostics {
namespace {

// Returns once the read has ended, with the server still stalled.
void cancel_read(ScratchClient& client, const ScratchServer::Stall& stall, Extent memory) {
  const io::OperationId operation = io::new_operation_id();
  io::OwnedLoop& loop = client.loop();
  io::Task<> read = client.read(0, memory);
  bool ended = false;
  const auto has_ended = [&] { return ended; };
  loop.loop().exclusively([&] {
    read.start(operation, [](void* flag) noexcept { *static_cast<bool*>(flag) = true; }, &ended);
  });
  while (!stall.has_begun() && !ended) loop.run_until(has_ended, std::chrono::milliseconds(1));
  loop.loop().exclusively([&] { client.rpc().cancel(operation); });
  loop.run_until(has_ended, Duration::max());
  try {
    read.result();
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::operation_canceled) return;
    throw;
  }
  throw CheckFailed("a read succeeded that the server had not answered");
}

}  // namespace

void check_fence(const Site& site, const std::string& strategy) {
  constexpr std::byte data{0xD7};
  constexpr std::size_t size = 16 * KiB;
  ScratchServer server(site, std::nullopt);
  const auto safety = strategy == "auto" ? Safety::strict : Safety::none;
  ScratchClient client(server, {.strategy = {.name = strategy, .safety = safety}});
  const Buffer buffer = client.pool().allocate(size);
  const Buffer other = client.pool().allocate(size);
  const auto arrived_in = [&](const Buffer& sink) {
    return std::ranges::count(sink.bytes(), data);
  };

  std::ranges::fill(buffer.bytes(), data);
  io::run_task(client.loop(), client.write(0, buffer.bytes()));
  {
    const ScratchServer::Stall stall(server);
    cancel_read(client, stall, buffer.bytes());
    std::ranges::fill(buffer.bytes(), std::byte{0});
  }
  // The server answers this only after it has posted the late Write.
  io::run_task(client.loop(), client.read(0, other.bytes()));
  if (arrived_in(buffer) != 0) throw CheckFailed("the server wrote to a cancelled read's buffer");
  if (std::cmp_not_equal(arrived_in(other), size))
    throw CheckFailed("the read after the cancelled one came back wrong");
}

}  // namespace keyhole::diagnostics
