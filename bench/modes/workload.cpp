#include "keyhole/bench/modes/workload.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace keyhole::bench {
namespace {

std::vector<std::size_t> all_sizes() { return {512, 4 * KiB, 64 * KiB, MiB}; }

// Makes a copy of each workload for each value.
template <class T>
void multiply(std::vector<Workload>& workloads, T Workload::* field, const std::vector<T>& values) {
  if (values.empty()) return;
  std::vector<Workload> product;
  for (Workload workload : workloads) {
    for (const T value : values) {
      workload.*field = value;
      product.push_back(workload);
    }
  }
  workloads = std::move(product);
}

std::vector<Workload> combinations(const Selection& given, const std::vector<Pinning>& pinnings) {
  std::vector<Workload> all{{.pinning = pinnings.front()}};
  const auto vary = [&]<class T>(T Workload::* field, const std::vector<T>& listed,
                                 const std::vector<T>& every) {
    multiply(all, field, listed.empty() && given.full ? every : listed);
  };
  vary(&Workload::pinning, given.pinnings, pinnings);
  vary(&Workload::huge_pages, given.huge_pages, {false, true});
  vary(&Workload::remote_invalidation, given.remote_invalidation, {true, false});
  vary(&Workload::depth, given.depths, {32U, 1U});
  vary(&Workload::buffers, given.buffers, {Buffers::many, Buffers::one, Buffers::unregistered});
  vary(&Workload::writes, given.writes, {false, true});
  vary(&Workload::size, given.sizes, all_sizes());
  return all;
}

std::vector<Workload> default_workloads(const std::vector<Pinning>& pinnings) {
  std::vector<Workload> all;
  for (const Selection& leg : std::vector<Selection>{
           {.sizes = all_sizes(), .writes = {false, true}},
           {.sizes = all_sizes(), .buffers = {Buffers::one, Buffers::unregistered}},
           {.depths = {1}},
           {.remote_invalidation = {false}},
           {.sizes = {MiB}, .huge_pages = {true}},
           {.pinnings = pinnings}}) {
    std::ranges::copy(combinations(leg, pinnings), std::back_inserter(all));
  }
  return all;
}

}  // namespace

const char* to_string(Buffers buffers) noexcept {
  if (buffers == Buffers::one) return "one";
  return buffers == Buffers::many ? "many" : "unregistered";
}

std::string size_text(double bytes) {
  if (bytes < KiB) return fmt::format("{:.0f} B", bytes);
  const bool large = bytes >= MiB;
  const double value = bytes / static_cast<double>(large ? MiB : KiB);
  return fmt::format("{:.{}g} {}", value,
                     value < 100    ? 2
                     : value < 1000 ? 3
                                    : 4,
                     large ? "MiB" : "KiB");
}

std::string describe(const Workload& workload) {
  constexpr std::array buffers{"one reused buffer each", "many pool buffers",
                               "unregistered memory"};
  return fmt::format("{} {}, depth {}, {}, {}{}{}", size_text(static_cast<double>(workload.size)),
                     workload.writes ? "writes" : "reads", workload.depth,
                     buffers.at(static_cast<std::size_t>(workload.buffers)),
                     to_string(workload.pinning), workload.huge_pages ? ", huge pages" : "",
                     workload.remote_invalidation ? "" : ", no remote invalidation");
}

std::vector<Workload> workloads_for(const Selection& selection,
                                    const std::vector<Pinning>& pinnings, std::size_t memory) {
  // Unless a depth is given, at most 4 MiB is in flight, which fills any link.
  if (selection.depths.empty()) memory = std::min(memory, 4 * MiB);
  std::vector<Workload> distinct;
  for (Workload workload :
       selection == Selection{} ? default_workloads(pinnings) : combinations(selection, pinnings)) {
    const std::size_t fit = memory / round_up(workload.size, page_size());
    workload.depth = static_cast<unsigned>(std::min<std::size_t>(workload.depth, fit));
    if (fit > 0 && std::ranges::count(distinct, workload) == 0) distinct.push_back(workload);
  }
  return distinct;
}

}  // namespace keyhole::bench
