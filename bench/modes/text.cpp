// The report for a terminal.

#include <algorithm>

#include <fmt/format.h>

#include "keyhole/bench/modes/columns.hpp"
#include "keyhole/bench/modes/reports.hpp"
#include "keyhole/bench/modes/standings.hpp"
#include "keyhole/bench/modes/verdict.hpp"
#include "keyhole/bench/prose.hpp"

namespace keyhole::bench {
namespace {

// With more workloads than this, the summary gives each a line instead of a table.
constexpr std::size_t most_tables = 4;

std::string table_of(const Comparison& comparison, std::span<const Column> shown) {
  std::vector<std::string> lines{fmt::format("{:<12}", "")};
  for (const Result& result : comparison.results)
    lines.push_back(fmt::format("{:<12}", result.contender));
  for (const Column& column : shown) {
    std::vector<std::string> cells{column.heading};
    for (const Result& result : comparison.results)
      cells.push_back(column.text(comparison.workload, result));
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size() + 1;
    for (std::size_t line = 0; line < lines.size(); ++line)
      lines[line] += fmt::format(" {:>{}}", cells[line], width);
  }
  return fmt::format("\n{}\n{}\n", describe(comparison.workload), fmt::join(lines, "\n"));
}

// A column for each pick, and for the baselines.
std::string workload_lines(const Report& report) {
  std::vector<std::string> shown;
  for (const Result* result : one_of_each(report)) {
    const auto is_it = [&](const auto& pick) {
      return pick.second.candidate.name == result->contender;
    };
    if (!result->uses_keys() || std::ranges::any_of(report.decision.picks, is_it))
      shown.push_back(result->contender);
  }
  std::string text = "\nMB/s, with a * for the workloads that decide:\n";
  const auto cell = [](const std::string& name, const std::string& content) {
    return fmt::format("{:>{}} ", content, std::max<std::size_t>(name.size(), 6));
  };
  for (const std::string& name : shown) text += cell(name, name);
  for (const Comparison& one : report.comparisons) {
    text += '\n';
    for (const std::string& name : shown) {
      const Result* result = one.find(name);
      text += cell(name, result != nullptr ? bandwidth_text(one.workload, *result) : "-");
    }
    text += (one.role == Comparison::Role::decides ? " * " : "   ") + describe(one.workload);
  }
  return text + '\n';
}

std::string opening(const Report& report) {
  return wrapped({fmt::format("Device: {}. {}", report.device, report.method)});
}

std::string closing(const Report& report) {
  std::string text;
  if (!report.decision.picks.empty()) {
    text = "\n" + wrapped({standings_caption(report) + ":"});
    for (const StandingRow& row : standings_of(report.decision)) {
      text += fmt::format("{:<12} {:<7} {:>6}  {:>14}  {}\n", row.contender, row.safety, row.speed,
                          row.range, row.finding);
    }
  }
  return text + "\nVerdict:\n" + wrapped(verdict_of(report));
}

}  // namespace

std::string as_text(const Report& report) {
  std::string text = opening(report);
  if (report.comparisons.size() > most_tables) {
    text += workload_lines(report);
  } else {
    for (const Comparison& one : report.comparisons) text += table_of(one, speed_columns());
  }
  return text + "\n--details adds latency, CPU time and exposure; --html FILE draws them.\n" +
         closing(report);
}

std::string as_detailed_text(const Report& report) {
  std::string text = opening(report);
  for (const Comparison& one : report.comparisons) text += table_of(one, columns());
  text += "\n";
  for (const Result* result : one_of_each(report)) {
    text += fmt::format("{:<12} {:<7} {}\n", result->contender, safety_of(*result),
                        mechanism_of(*result));
  }
  text += "\n";
  for (const Column& column : columns())
    text += fmt::format("{:<12} {}\n", column.heading, column.meaning);
  return text + closing(report);
}

}  // namespace keyhole::bench
