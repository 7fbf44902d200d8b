// The reports that are plain text.

#include "keyhole/bench/modes/reports.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "keyhole/bench/modes/columns.hpp"

namespace keyhole::bench {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json row_of(const Report& report, const Workload& workload, const Result& result) {
  const auto& rdma = result.connection.rdma;
  const Ledger::Peaks& exposure = result.exposure;
  const bool everything = exposure.excess_bytes == Ledger::all_memory;
  const std::chrono::duration<double, std::micro> linger = exposure.linger.value_or(Duration());
  return {{"strategy", result.contender},
          {"size", workload.size},
          {"direction", workload.writes ? "write" : "read"},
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
          {"bytes_per_second", result.iops * static_cast<double>(workload.size)},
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
          {"iops_by_repetition", result.repetitions}};
}

Json rows_of(const Report& report) {
  Json rows = Json::array();
  for (const auto& [workload, results] : report.comparisons) {
    for (const Result& result : results) rows.push_back(row_of(report, workload, result));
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

std::string table_of(const Comparison& comparison) {
  std::vector<std::string> lines{fmt::format("{:<12}", "")};
  for (const Result& result : comparison.results)
    lines.push_back(fmt::format("{:<12}", result.contender));
  for (const Column& column : columns()) {
    std::vector<std::string> cells{column.heading};
    for (const Result& result : comparison.results)
      cells.push_back(column.text(comparison.workload, result));
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size() + 1;
    for (std::size_t line = 0; line < lines.size(); ++line)
      lines[line] += fmt::format(" {:>{}}", cells[line], width);
  }
  return fmt::format("\n{}\n{}\n", describe(comparison.workload), fmt::join(lines, "\n"));
}

}  // namespace

std::string as_table(const Report& report) {
  std::string text = fmt::format("Device: {}. {}\n", report.device, report.method);
  for (const Comparison& comparison : report.comparisons) text += table_of(comparison);
  text += "\n";
  for (const Result* result : one_of_each(report)) {
    text += fmt::format("{:<12} {:<7} {}\n", result->contender, safety_of(*result),
                        mechanism_of(*result));
  }
  text += "\n";
  for (const Column& column : columns())
    text += fmt::format("{:<12} {}\n", column.heading, column.meaning);
  return report.caveat.empty() ? text : text + "\n" + report.caveat + "\n";
}

std::string as_json(const Report& report) {
  const Json json{{"device", report.device}, {"method", report.method}, {"rows", rows_of(report)}};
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

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return safe;
}

}  // namespace keyhole::bench
