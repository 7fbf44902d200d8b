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
    for (const T& value : values) {
      workload.*field = value;
      product.push_back(workload);
    }
  }
  workloads = std::move(product);
}

std::vector<Mix> mixes_of(Selection given) {
  if (!given.mixes.empty()) return given.mixes;
  if (given.writes.empty())
    given.writes = given.full ? std::vector{false, true} : std::vector{false};
  if (given.sizes.empty()) given.sizes = given.full ? all_sizes() : std::vector{4 * KiB};
  std::vector<Mix> mixes;
  for (const bool writes : given.writes) {
    for (const std::size_t size : given.sizes) mixes.emplace_back(size, writes);
  }
  return mixes;
}

std::vector<Workload> combinations(const Selection& given, const Workload& usual,
                                   const std::vector<Pinning>& pinnings) {
  std::vector<Workload> all{usual};
  const auto vary = [&]<class T>(T Workload::* field, const std::vector<T>& listed,
                                 const std::vector<T>& every) {
    multiply(all, field, listed.empty() && given.full ? every : listed);
  };
  vary(&Workload::pinning, given.pinnings, pinnings);
  vary(&Workload::huge_pages, given.huge_pages, {false, true});
  vary(&Workload::remote_invalidation, given.remote_invalidation, {true, false});
  vary(&Workload::depth, given.depths, {32U, 1U});
  vary(&Workload::buffers, given.buffers, {Buffers::many, Buffers::one, Buffers::unregistered});
  multiply(all, &Workload::mix, mixes_of(given));
  return all;
}

std::vector<Workload> default_workloads(const Workload& usual,
                                        const std::vector<Pinning>& pinnings) {
  std::vector<Workload> all;
  for (const Selection& leg : std::vector<Selection>{
           {.sizes = all_sizes(), .writes = {false, true}},
           {.sizes = all_sizes(), .buffers = {Buffers::one, Buffers::unregistered}},
           {.depths = {1}},
           {.remote_invalidation = {false}},
           {.sizes = {MiB}, .huge_pages = {true}},
           {.pinnings = pinnings}}) {
    std::ranges::copy(combinations(leg, usual, pinnings), std::back_inserter(all));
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

std::string describe(const Mix& mix) {
  std::vector<std::string> parts;
  for (const Mix::Part& part : mix.parts()) {
    const std::string share =
        mix.parts().size() > 1 ? fmt::format("{:.3g}% ", 100 * mix.share_of(part)) : "";
    parts.push_back(share + size_text(static_cast<double>(part.size)) +
                    (part.writes ? " writes" : " reads"));
  }
  return fmt::format("{}", fmt::join(parts, " + "));
}

std::string conditions_of(const Workload& workload) {
  constexpr std::array buffers{"one reused buffer each", "many pool buffers",
                               "unregistered memory"};
  return fmt::format("depth {}, {}, {}{}{}", workload.depth,
                     buffers.at(static_cast<std::size_t>(workload.buffers)),
                     to_string(workload.pinning), workload.huge_pages ? ", huge pages" : "",
                     workload.remote_invalidation ? "" : ", no remote invalidation");
}

std::string describe(const Workload& workload) {
  return describe(workload.mix) + ", " + conditions_of(workload);
}

std::vector<Workload> workloads_for(const Selection& selection, const Workload& usual,
                                    const std::vector<Pinning>& pinnings, std::size_t memory) {
  // Unless a depth is given, at most 4 MiB is in flight, which fills any link.
  if (selection.depths.empty()) memory = std::min(memory, 4 * MiB);
  std::vector<Workload> distinct;
  for (Workload workload : selection == Selection{} ? default_workloads(usual, pinnings)
                                                    : combinations(selection, usual, pinnings)) {
    const std::size_t fit = memory / round_up(workload.mix.largest(), page_size());
    workload.depth = static_cast<unsigned>(std::min<std::size_t>(workload.depth, fit));
    if (fit > 0 && std::ranges::count(distinct, workload) == 0) distinct.push_back(workload);
  }
  return distinct;
}

}  // namespace keyhole::bench
