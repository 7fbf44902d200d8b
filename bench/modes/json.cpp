// The reports that are for programs: JSON and CSV.

#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "keyhole/bench/modes/columns.hpp"
#include "keyhole/bench/modes/reports.hpp"
#include "keyhole/bench/modes/verdict.hpp"

namespace keyhole::bench {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json row_of(const Report& report, const Comparison& comparison, const Result& result) {
  const Workload& workload = comparison.workload;
  std::vector<double> rates;
  std::vector<std::size_t> rounds;
  for (std::size_t round = 0; round < result.rates.size(); ++round) {
    if (!result.rates[round]) continue;
    rates.push_back(*result.rates[round]);
    rounds.push_back(round);
  }
  const auto& rdma = result.connection.rdma;
  const Ledger::Peaks& exposure = result.exposure;
  const bool everything = exposure.excess_bytes == Ledger::all_memory;
  const std::chrono::duration<double, std::micro> linger = exposure.linger.value_or(Duration());
  return {{"strategy", result.contender},
          {"size", std::lround(workload.mix.mean_size())},
          {"direction", workload.mix.direction()},
          {"depth", workload.depth},
          {"buffers", to_string(workload.buffers)},
          {"pinning", to_string(workload.pinning)},
          {"huge_pages", workload.huge_pages},
          {"remote_invalidate", workload.remote_invalidation},
          {"fabric", rdma ? to_string(rdma->fabric) : "tcp"},
          {"device", rdma ? rdma->device : "tcp"},
          {"mechanism", mechanism_of(result)},
          {"safety", or_null(safety_of(result))},
          {"chose", or_null(choice_of(result))},
          {"iops", result.iops},
          {"spread", result.spread},
          {"bytes_per_second", result.iops * workload.mix.mean_size()},
          {"p50_us", result.p50},
          {"p99_us", result.p99},
          {"p999_us", result.p999},
          {"client_cpu_us", result.client_cpu},
          {"server_cpu_us", or_null(result.server_cpu)},
          {"map_unmap_us", or_null(result.mapping)},
          {"registrations_per_io", result.registrations},
          {"work_requests_per_io", result.work_requests},
          {"bytes_copied_per_io", result.bytes_copied},
          {"peak_pinned_bytes", exposure.pinned_bytes},
          {"excess_bytes", everything ? Json() : Json(exposure.excess_bytes)},
          {"opens_all_memory", everything},
          {"linger_us", exposure.linger ? Json(linger.count()) : Json()},
          {"open_until_disconnect", !exposure.linger},
          {"caveat", or_null(report.caveat)},
          {"iops_by_repetition", rates},
          {"round_of_repetition", rounds},
          {"mix", to_string(workload.mix)},
          {"decides_verdict", comparison.role == Comparison::Role::decides}};
}

Json rows_of(const Report& report) {
  Json rows = Json::array();
  for (const Comparison& comparison : report.comparisons) {
    for (const Result& result : comparison.results)
      rows.push_back(row_of(report, comparison, result));
  }
  return rows;
}

std::string csv_field(const Json& value) {
  if (value.is_array()) return csv_field(value.dump());
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string text = "\"";
  for (const char letter : value.get<std::string>()) text.append(letter == '"' ? 2 : 1, letter);
  return text + '"';
}

Json if_bounded(const Ratio& speed, double value) { return speed.bounded() ? Json(value) : Json(); }

Json standing_json(const Standing& standing, double threshold) {
  const auto& [candidate, speed] = standing;
  return {{"options", candidate.options},
          {"strategy", candidate.name},
          {"safety", candidate.level ? Json(to_string(*candidate.level)) : Json()},
          {"speed", speed.estimate},
          {"low", if_bounded(speed, speed.low)},
          {"high", if_bounded(speed, speed.high)},
          {"relation", to_string(speed.relation(threshold))}};
}

Json cost_json(const Standing* rival) {
  if (rival == nullptr) return {};
  const Ratio& speed = rival->speed;
  return {{"against", rival->candidate.name},
          {"fraction", shortfall(speed.estimate)},
          {"low", if_bounded(speed, shortfall(speed.low))},
          {"high", if_bounded(speed, shortfall(speed.high))}};
}

Json verdict_json(const Report& report) {
  const Decision& decision = report.decision;
  Json levels;
  for (const Safety level : safety_levels) levels[to_string(level)] = nullptr;
  for (const auto& [level, pick] : decision.picks)
    levels[to_string(level)] = standing_json(pick, decision.threshold);
  Json others = Json::array();
  for (const Standing& one : decision.others)
    others.push_back(standing_json(one, decision.threshold));
  return {{"levels", levels},
          {"others", others},
          {"strictness_cost", cost_json(decision.unsafe_rival())},
          {"decided", decision.in_doubt.empty()},
          {"rounds", report.rounds},
          {"time_limit_s", report.time_limit ? Json(report.time_limit->count()) : Json()},
          {"threshold", decision.threshold},
          {"confidence", Ratio::confidence},
          {"sentences", verdict_of(report)}};
}

}  // namespace

std::string as_json(const Report& report) {
  const Json json{{"device", report.device},
                  {"method", report.method},
                  {"rows", rows_of(report)},
                  {"verdict", verdict_json(report)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string as_csv(const Report& report) {
  std::string text;
  for (const Json& row : rows_of(report)) {
    std::vector<std::string> names;
    std::vector<std::string> fields;
    for (const auto& [name, value] : row.items()) {
      names.push_back(name);
      fields.push_back(csv_field(value));
    }
    if (text.empty()) text = fmt::format("{}\n", fmt::join(names, ","));
    text += fmt::format("{}\n", fmt::join(fields, ","));
  }
  return text;
}

}  // namespace keyhole::bench
