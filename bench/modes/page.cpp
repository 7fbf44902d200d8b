// The HTML report.

#include <algorithm>

#include <fmt/format.h>

#include "keyhole/bench/modes/columns.hpp"
#include "keyhole/bench/modes/reports.hpp"

namespace keyhole::bench {
namespace {

constexpr const char* head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Keyhole: registration strategies</title>
<style>
body{font:14px/1.4 system-ui,sans-serif;color:#1f2937;background:#fff;max-width:1210px;margin:24px auto;padding:0 16px}
svg{max-width:100%;height:auto}h2{font-size:15px;margin:28px 0 6px}div{overflow-x:auto}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}
td,th{padding:2px 8px;text-align:right;white-space:nowrap;border-bottom:1px solid #e5e7eb}
th:first-child,.words td,.words th{text-align:left}.bar{width:110px}.bar i{display:block;height:10px;background:currentColor}
.strict{color:#0f766e}.lazy{color:#c2710c}.none{color:#b91c1c}.reference{color:#6b7280}
</style>
)";

std::string class_of(const Result& result) {
  return result.uses_keys() ? safety_of(result) : "reference";
}

std::string html_table_of(const Comparison& comparison) {
  std::string html =
      fmt::format("<h2>{}</h2>\n<div><table><tr><th><th>", escaped(describe(comparison.workload)));
  for (const Column& column : columns()) {
    html += fmt::format(R"(<th title="{}">{})", escaped(column.meaning), column.heading);
  }
  for (const Result& result : comparison.results) {
    const double best = std::ranges::max_element(comparison.results, {}, &Result::iops)->iops;
    html += fmt::format(
        "\n"
        R"(<tr><th class="{0}">{1}<td class="bar {0}"><i style="width:{2:.0f}%"></i>)",
        class_of(result), escaped(result.contender), 100 * result.iops / best);
    for (const Column& column : columns())
      html += "<td>" + escaped(column.text(comparison.workload, result));
  }
  return html + "\n</table></div>\n";
}

}  // namespace

std::string as_html(const Report& report) {
  std::string html = head + as_svg(report);
  html += fmt::format(
      "<p>Device: {}. {}</p>\n"
      R"(<div><table class="words">)",
      escaped(report.device), escaped(report.method));
  for (const Result* result : one_of_each(report)) {
    html +=
        fmt::format(R"(<tr><th class="{0}">{1}<td>{0}<td>{2})"
                    "\n",
                    class_of(*result), escaped(result->contender), escaped(mechanism_of(*result)));
  }
  html += "</table></div>\n";
  for (const Comparison& comparison : report.comparisons) html += html_table_of(comparison);
  html += R"(<h2>Columns</h2><div><table class="words">)";
  for (const Column& column : columns()) {
    html += fmt::format("<tr><th>{}<td>{}\n", column.heading, escaped(column.meaning));
  }
  return html + "</table></div>\n</html>\n";
}

}  // namespace keyhole::bench
