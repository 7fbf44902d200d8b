#include "keyhole/rpcrdma/diagnostics/traffic/data_check.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <random>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/diagnostics/check_failed.hpp"
#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::diagnostics {
namespace {

constexpr std::array<std::size_t, 9> checked_sizes{
    1, 3, 1021, 4 * KiB, (4 * KiB) + 1, (16 * KiB) + 2, (64 * KiB) + 3, MiB + 1, 4 * MiB};
// Zeros on either side of the data, which make it start at an odd address too.
constexpr std::size_t margin = 61;
constexpr std::uint64_t odd_offset = 4093;
constexpr std::uint64_t offset_of_zeros = odd_offset + checked_sizes.back();
static_assert(offset_of_zeros + checked_sizes.back() <= Store::capacity);
constexpr std::size_t full_depth = 64;

bool is_zero(Extent memory) {
  return std::ranges::count(memory, std::byte{0}) == std::ssize(memory);
}

Extent within_margins(Extent memory) {
  return memory.subspan(margin, memory.size() - (2 * margin));
}

// Each round trip has new random data, so that none can pass on what an earlier one left behind.
class RoundTrips {
 public:
  explicit RoundTrips(Store& store) : store_(store) {}

  std::uint64_t bytes_compared() const noexcept { return compared_; }

  /// Through `source` and `sink`, which have margins and may be the same, in as many concurrent
  /// `parts`. In each direction, `meanwhile` runs when the first part is done.
  void run(Extent source, Extent sink, const char* what, std::size_t parts = 1,
           const std::function<void()>& meanwhile = {}) {
    const std::vector<std::byte> data = random_data(within_margins(source).size());
    copy_bytes(data, within_margins(source).data());
    transfer(&Store::write, odd_offset, within_margins(source), parts, meanwhile);
    // Staging memory still holds the data, and would supply whatever the read failed to deliver.
    std::ranges::fill(source, std::byte{0});
    transfer(&Store::write, offset_of_zeros, within_margins(source), parts, {});
    const Extent result = within_margins(sink);
    transfer(&Store::read, odd_offset, result, parts, meanwhile);

    if (std::memcmp(data.data(), result.data(), data.size()) != 0) {
      throw CheckFailed(fmt::format("{} bytes {} came back wrong, from byte {}", data.size(), what,
                                    std::ranges::mismatch(data, result).in1 - data.begin()));
    }
    if (!is_zero(sink.first(margin)) || !is_zero(sink.last(margin)))
      throw CheckFailed(fmt::format("a read of {} bytes {} wrote outside them", data.size(), what));
    compared_ += data.size();
  }

 private:
  using Transfer = io::Task<> (Store::*)(std::uint64_t, Extent);

  std::vector<std::byte> random_data(std::size_t size) {
    std::vector<std::byte> data(round_up(size, sizeof(std::uint64_t)));
    for (std::size_t at = 0; at < data.size(); at += sizeof(std::uint64_t)) {
      // Odd, so that even one byte of data differs from a cleared one.
      const std::uint64_t word = random_() | 1U;
      std::memcpy(&data[at], &word, sizeof word);
    }
    data.resize(size);
    return data;
  }

  void transfer(Transfer direction, std::uint64_t offset, Extent memory, std::size_t parts,
                const std::function<void()>& meanwhile) {
    io::run_task(store_.loop(), in_parts(direction, offset, memory, parts, meanwhile));
  }

  io::Task<> in_parts(Transfer direction, std::uint64_t offset, Extent memory, std::size_t parts,
                      std::function<void()> meanwhile) {
    const std::size_t size = memory.size() / parts;
    io::TaskGroup all(parts);
    for (std::size_t at = 0; at < memory.size(); at += size) {
      io::Task<> part = then((store_.*direction)(offset + at, memory.subspan(at, size)), meanwhile);
      co_await all.spawn(std::move(part));
    }
    co_await all.join();
  }

  static io::Task<> then(io::Task<> task, std::function<void()>& once) {
    co_await std::move(task);
    if (once) std::exchange(once, nullptr)();
  }

  Store& store_;
  std::mt19937_64 random_{io::random_value<std::uint64_t>()};
  std::uint64_t compared_ = 0;
};

void check_sizes(RoundTrips& trips, BufferPool& pool) {
  for (const std::size_t size : checked_sizes) {
    // A new mapping often has the address of the last, which shows a registration that was kept.
    const std::size_t room = size + (2 * margin);
    trips.run(Pages(room).bytes().first(room), Pages(room).bytes().first(room), "in fresh buffers");

    const Buffer buffer = pool.try_allocate(room);
    // A strategy may treat the first, the second and later uses of a buffer differently.
    const int uses = !buffer ? 0 : size < MiB ? 3 : 1;
    for (int use = 0; use < uses; ++use)
      trips.run(buffer.bytes().first(room), buffer.bytes().first(room), "in a reused buffer");
  }
}

}  // namespace

transport::RequesterOptions DataCheck::prepare(transport::RequesterOptions options,
                                               const std::string& strategy) {
  const bool named = strategy != "auto";
  options.strategy.name = strategy;
  if (named) options.strategy.safety = Safety::none;
  // `auto` is left to send small payloads inline, so that both ways are checked.
  options.always_chunk = named;
  options.strategy.wrap = [this](const StrategyContext& context, const StrategyFactory& create) {
    connection_ = &dynamic_cast<fabric::QueuePair&>(context.queue);
    return create(context);
  };
  return options;
}

std::uint64_t DataCheck::run(Store& store) {
  const std::uint64_t connections = std::max<std::uint64_t>(store.connections(), 1);
  RoundTrips trips(store);
  check_sizes(trips, store.pool());

  const std::size_t part = std::min(16 * KiB, store.pool().memory().size() / (2 * full_depth)) + 1;
  const std::size_t room = (full_depth * part) + (2 * margin);
  const Buffer buffer = store.pool().allocate(room);
  const Extent memory = buffer.bytes().first(room);
  trips.run(memory, memory, "at full depth", full_depth);
  if (store.connections() != connections) throw CheckFailed("the connection was lost on the way");

  store.expect_loss();
  trips.run(memory, memory, "across a lost connection", full_depth, [this] {
    connection_->disconnect(make_error(Errc::connection_lost, "the self-test dropped it"));
  });
  if (store.connections() == connections) throw CheckFailed("the connection could not be dropped");
  return trips.bytes_compared();
}

}  // namespace keyhole::diagnostics
