#pragma once

#include <random>
#include <vector>

#include "keyhole/bench/modes/target.hpp"
#include "keyhole/bench/modes/workload.hpp"
#include "keyhole/registration/util/fifo.hpp"

namespace keyhole::bench {

/// A workload's buffers, each of its largest size. In a round, every contender gets the same ones.
class Arena {
 public:
  Arena(const Workload& workload, std::size_t most_memory);

  const BufferPool& pool() const noexcept { return pool_; }
  /// The buffer that has waited longest.
  Extent take() noexcept { return free_.pop(); }
  void give_back(Extent buffer) { free_.push(buffer); }

 private:
  BufferPool pool_;
  Fifo<Extent> free_;
};

/// Runs a workload on one session. Its tasks throw std::system_error if any data is wrong.
class Load : NonMovable {
 public:
  Load(client::Session& session, const Target& target, const Workload& workload, Arena& arena);

  /// For at least one I/O in each lane. It checks both ends of each block that it reads, and
  /// appends each latency, in microseconds.
  io::Task<> run(Duration time, std::vector<float>& latencies);
  /// Does `count` I/Os, and checks every byte. What it writes, it reads back. The parts of a mix
  /// take turns, whatever their weights.
  io::Task<> verify(std::size_t count);

 private:
  io::Task<> run_lane(TimePoint end, std::vector<float>& latencies);
  io::Task<> verify_lane(std::size_t& left);

  client::Session& session_;
  const Target& target_;
  Workload workload_;
  Arena& arena_;
  std::uint32_t issued_ = 0;
  std::minstd_rand random_;
};

}  // namespace keyhole::bench
