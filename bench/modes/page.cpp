// The HTML report.

#include <algorithm>

#include <fmt/format.h>

#include "keyhole/bench/modes/chart.hpp"
#include "keyhole/bench/modes/columns.hpp"
#include "keyhole/bench/modes/reports.hpp"
#include "keyhole/bench/modes/standings.hpp"
#include "keyhole/bench/modes/verdict.hpp"

namespace keyhole::bench {
namespace {

constexpr const char* head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Keyhole: registration strategies</title>
<style>
body{font:14px/1.45 system-ui,sans-serif;color:#1f2937;background:#fff;max-width:1210px;margin:24px auto;padding:0 16px}
h1{font-size:24px;margin:0 0 12px}h2{font-size:18px;margin:32px 0 6px}h3{font-size:14px;margin:20px 0 6px}
p{max-width:80ch;margin:6px 0;overflow-wrap:break-word}.verdict p{font-size:16px}small{color:#6b7280;display:block}
.verdict{border-left:4px solid #0f766e;background:#f9fafb;padding:6px 16px}
code{font-weight:600;user-select:all}
.charts{display:grid;gap:12px 16px;grid-template-columns:repeat(auto-fill,minmax(min(320px,100%),1fr))}
figure{margin:8px 0;display:flex;flex-direction:column;justify-content:space-between}
svg{max-width:100%;height:auto}figure svg{width:100%}summary{cursor:pointer;padding:3px 0}
.wide{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}
td,th{padding:2px 8px;text-align:right;white-space:nowrap;border-bottom:1px solid #e5e7eb}
th:first-child,td.words,.words td{text-align:left}td.words,.words td{white-space:normal}
.bar{min-width:80px}.bar i{display:block;height:10px;background:currentColor}
.strict{color:#0f766e}.lazy{color:#c2710c}.none{color:#b91c1c}.reference{color:#2563eb}
@media(max-width:480px){td,th{padding:2px 4px;font-size:13px}}
</style>
)";

constexpr const char* levels_key =
    R"(<p>At the level <b class="strict">strict</b>, the server reaches
only a call's bytes, until it completes. At <b class="lazy">lazy</b>, it may reach their pages for a
little longer, or copies of other calls' data. At <b class="none">none</b>, it may reach memory that
has nothing to do with its calls.</p>
)";

std::string class_for(const std::string& safety) { return safety.empty() ? "reference" : safety; }

// Options are set as code, which one click selects.
std::string verdict_html(const Report& report) {
  std::string html = R"(<section class="verdict">)";
  for (const std::string& sentence : verdict_of(report)) {
    std::string text = escaped(sentence);
    if (const std::size_t start = text.find("registration="); start != std::string::npos)
      text.insert(std::min(text.find(' ', start), text.size()), "</code>").insert(start, "<code>");
    html += "<p>" + text + "</p>\n";
  }
  return html + "</section>\n";
}

std::string standings_html(const Report& report) {
  if (report.decision.picks.empty()) return "";
  std::string html =
      fmt::format(R"(<h2>What the verdict rests on</h2><p>{}.</p><div class="wide"><table>)",
                  escaped(standings_caption(report)));
  for (const StandingRow& row : standings_of(report.decision)) {
    html += fmt::format(
        "\n"
        R"(<tr><th class="{}">{}<td class="words">{}<td>{}<td>{}<td class="words">{})",
        class_for(row.safety), escaped(row.contender), row.safety, row.speed, row.range,
        row.finding);
  }
  return html + "</table></div>\n" + levels_key;
}

std::string charts_html(const Report& report, Comparison::Role role, const char* heading) {
  std::string html;
  for (const Comparison& comparison : report.comparisons) {
    if (comparison.role != role) continue;
    html +=
        fmt::format("<figure><figcaption><b>{}</b><small>{}</small></figcaption>\n{}</figure>\n",
                    escaped(describe(comparison.workload.mix)),
                    escaped(conditions_of(comparison.workload)), chart_of(report, comparison));
  }
  if (html.empty()) return html;
  return fmt::format(R"(<h3>{}</h3><div class="charts">{}</div>)", heading, html);
}

std::string figures_html(const Comparison& comparison) {
  std::string html =
      fmt::format(R"(<details><summary>{}</summary><div class="wide"><table><tr><th><th>)",
                  escaped(describe(comparison.workload)));
  for (const Column& column : columns()) {
    html += fmt::format(R"(<th title="{}">{})", escaped(column.meaning), column.heading);
  }
  for (const Result& result : comparison.results) {
    const double best = std::ranges::max_element(comparison.results, {}, &Result::iops)->iops;
    html += fmt::format(
        "\n"
        R"(<tr><th class="{0}">{1}<td class="bar {0}"><i style="width:{2:.0f}%"></i>)",
        class_for(safety_of(result)), escaped(result.contender), 100 * result.iops / best);
    for (const Column& column : columns())
      html += "<td>" + escaped(column.text(comparison.workload, result));
  }
  return html + "\n</table></div></details>\n";
}

std::string keys_html(const Report& report) {
  std::string html = R"(<h2>Contenders</h2><table class="words">)";
  for (const Result* result : one_of_each(report)) {
    html += fmt::format(
        "\n"
        R"(<tr><th class="{}">{}<td>{}<td>{})",
        class_for(safety_of(*result)), escaped(result->contender), safety_of(*result),
        escaped(mechanism_of(*result)));
  }
  html += R"(</table><h2>Columns</h2><table class="words">)";
  for (const Column& column : columns())
    html += fmt::format("\n<tr><th>{}<td>{}", column.heading, escaped(column.meaning));
  return html + "</table>\n";
}

}  // namespace

std::string as_html(const Report& report) {
  using enum Comparison::Role;
  std::string html = fmt::format("{}{}<h1>Registration strategies on {}</h1>\n", head,
                                 chart_style(), escaped(report.device));
  html += verdict_html(report) + standings_html(report);
  html += fmt::format(
      "<h2>Cost against exposure</h2>\n<p>{} Lower is faster, and further left is safer. {} The "
      "dashed "
      "lines are plain TCP and inline data.</p>\n{}",
      escaped(report.method), chart_key, chart_legend());
  html += charts_html(report, decides, "The workloads that decide the verdict");
  html += charts_html(report, small,
                      "Small I/O, which a client sends inline unless it has chunks=always");
  html += charts_html(report, other, "Other workloads");
  html += "<h2>All figures</h2>\n";
  for (const Comparison& comparison : report.comparisons) html += figures_html(comparison);
  return html + keys_html(report) + "<h2>Verdict</h2>\n" + verdict_html(report) + "</html>\n";
}

}  // namespace keyhole::bench
