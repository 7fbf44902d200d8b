#include "keyhole/bench/modes/load.hpp"

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::bench {
namespace {

using std::chrono::steady_clock;

constexpr std::size_t word = sizeof(std::uint64_t);

std::size_t buffer_spacing(const Workload& workload) {
  return round_up(workload.mix.largest(), page_size());
}

std::uint64_t block_stride(std::size_t size) { return round_up(size, word); }
std::uint64_t block_count(std::size_t size) { return Target::file_size / block_stride(size); }

std::size_t buffer_count(const Workload& workload, std::size_t most_memory) {
  if (workload.buffers == Buffers::one) return workload.depth;
  return std::min<std::size_t>(1024, most_memory / buffer_spacing(workload));
}

void require_intact(bool intact, std::uint64_t offset) {
  if (intact) return;
  throw_if(explain(errno_error(EIO), "the data at offset " + std::to_string(offset) + " is wrong"));
}

}  // namespace

Arena::Arena(const Workload& workload, std::size_t most_memory)
    : pool_(buffer_count(workload, most_memory) * buffer_spacing(workload),
            workload.huge_pages ? HugePages::preferred : HugePages::off) {
  std::ranges::fill(pool_.memory(), std::byte{1});
  for (std::size_t index = 0; index < buffer_count(workload, most_memory); ++index) {
    free_.push(pool_.memory().subspan(index * buffer_spacing(workload), workload.mix.largest()));
  }
}

Load::Load(client::Session& session, const Target& target, const Workload& workload, Arena& arena)
    : session_(session),
      target_(target),
      workload_(workload),
      arena_(arena),
      random_(io::random_value<std::uint32_t>()) {}

io::Task<> Load::run(Duration time, std::vector<float>& latencies) {
  const TimePoint end = steady_clock::now() + time;
  io::TaskGroup lanes(workload_.depth);
  for (unsigned lane = 0; lane < workload_.depth; ++lane)
    co_await lanes.spawn(run_lane(end, latencies));
  co_await lanes.join();
}

io::Task<> Load::verify(std::size_t count) {
  io::TaskGroup lanes(workload_.depth);
  count = std::min(count, block_count(workload_.mix.largest()));
  for (unsigned lane = 0; lane < workload_.depth; ++lane) co_await lanes.spawn(verify_lane(count));
  co_await lanes.join();
}

io::Task<> Load::run_lane(TimePoint end, std::vector<float>& latencies) {
  TimePoint time = steady_clock::now();
  do {
    const Mix::Part& part = workload_.mix.part_for(issued_++);
    const std::uint64_t offset = random_() % block_count(part.size) * block_stride(part.size);
    const Extent whole = arena_.take();
    const Extent buffer = whole.first(part.size);
    if (part.writes) {
      co_await session_.write(target_.sink(), offset, buffer, Durability::unstable);
    } else {
      const std::size_t size = co_await session_.read(target_.source(), offset, buffer);
      const std::size_t last_word = (part.size - word) / word * word;
      require_intact(size == buffer.size() && Target::has_stamp(buffer.first(word), offset, 0) &&
                         Target::has_stamp(buffer.subspan(last_word), offset + last_word, 0),
                     offset);
    }
    arena_.give_back(whole);
    const TimePoint start = std::exchange(time, steady_clock::now());
    latencies.push_back(std::chrono::duration<float, std::micro>(time - start).count());
  } while (time < end);
}

io::Task<> Load::verify_lane(std::size_t& left) {
  while (left > 0) {
    const std::uint64_t offset = --left * block_stride(workload_.mix.largest());
    const Mix::Part& part = workload_.mix.parts()[left % workload_.mix.parts().size()];
    const std::uint64_t salt = part.writes ? random_() : 0;
    const File& file = part.writes ? target_.sink() : target_.source();
    const Extent whole = arena_.take();
    const Extent buffer = whole.first(part.size);
    if (part.writes) {
      Target::stamp(buffer, offset, salt);
      co_await session_.write(file, offset, buffer, Durability::unstable);
    }
    std::ranges::fill(buffer, std::byte{0});
    const std::size_t size = co_await session_.read(file, offset, buffer);
    require_intact(size == buffer.size() && Target::has_stamp(buffer, offset, salt), offset);
    arena_.give_back(whole);
  }
}

}  // namespace keyhole::bench
