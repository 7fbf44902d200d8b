#include "keyhole/bench/modes/chart.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "keyhole/bench/modes/columns.hpp"
#include "keyhole/bench/modes/reports.hpp"

namespace keyhole::bench {
namespace {

constexpr double panel_width = 420;
constexpr double plot_left = 52;
constexpr double plot_width = 330;
constexpr double plot_top = 12;
constexpr double plot_height = 270;
constexpr double plot_bottom = plot_top + plot_height;
constexpr double panel_height = plot_bottom + 44;
constexpr double line_height = 14;

constexpr const char* style = R"(<style>
.chart text{font:12px system-ui,sans-serif;fill:#1f2937;stroke:#fff;stroke-width:3px;paint-order:stroke}
.chart .title{font-size:17px;font-weight:600}
.chart .panel{font-weight:600}.chart .note{fill:#6b7280;font-size:11px}.chart .grid{stroke:#e5e7eb}
.chart path.baseline{stroke:#2563eb;stroke-dasharray:5 3}.chart text.baseline{fill:#2563eb}
.chart .strict{fill:#0f766e;stroke:#0f766e}.chart .lazy{fill:#c2710c;stroke:#c2710c}
.chart .none{fill:#b91c1c;stroke:#b91c1c}.chart text.strict,.chart text.lazy,.chart text.none{stroke:#fff}
</style>)";

std::string text_at(double x, double y, std::string_view content, std::string_view kind = "",
                    std::string_view anchor = "start") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}" text-anchor="{}">{}</text>)"
                     "\n",
                     x, y, kind, anchor, escaped(content));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view kind,
                 double opacity = 1) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" class="{}" opacity="{}"/>)"
                     "\n",
                     x1, y1, x2, y2, kind, opacity);
}

// A shape for each level, for those who cannot tell the colours apart.
std::string marker(double x, double y, const std::string& safety) {
  const char* shape = safety == "strict" ? "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"
                      : safety == "lazy" ? "m-3.5-3.5h7v7h-7z"
                                         : "m0-5l5 9h-10z";
  return fmt::format(R"(<path d="M{:.1f} {:.1f}{}" class="{}"/>)"
                     "\n",
                     x, y, shape, safety);
}

// Logarithmic from 1 KiB to 64 MiB, with nothing and everything set apart at the ends.
double x_of(std::uint64_t excess) {
  if (excess == 0) return plot_left + 10;
  if (excess == Ledger::all_memory) return plot_left + plot_width - 10;
  const double doublings = std::clamp(std::log2(static_cast<double>(excess) / KiB), 0.0, 16.0);
  return plot_left + 60 + (doublings / 16 * (plot_width - 120));
}

double round_step(double most) {
  const double power = std::pow(10, std::floor(std::log10(most / 4)));
  for (const double factor : {1, 2, 5}) {
    if (most / (factor * power) <= 6) return factor * power;
  }
  return 10 * power;
}

class Panel {
 public:
  explicit Panel(const Comparison& comparison) {
    double most = 0.1;
    for (const Result& result : comparison.results) {
      (result.uses_keys() ? results_ : baselines_).push_back(&result);
      most = std::max(most, 1.1 * cost_of(result));
    }
    std::ranges::sort(results_, {}, &Result::iops);
    step_ = round_step(most);
    top_ = std::ceil(most / step_) * step_;
  }

  std::string draw() {
    std::string svg = axes();
    for (const Result* result : results_) {
      const double x = x_of(result->exposure.excess_bytes);
      labels_.push_back({x - 5, x + 5, y_of(cost_of(*result))});
    }
    for (const Result* result : baselines_) svg += baseline(*result);
    for (const Result* result : results_) svg += whisker(*result);
    for (const Result* result : results_) svg += point(*result);
    return svg;
  }

 private:
  struct Label {
    double left, right, y;
  };

  static double cost_of(const Result& result) { return 1e6 / result.iops; }
  double y_of(double cost) const {
    return plot_bottom - (std::clamp(cost / top_, 0.0, 1.0) * plot_height);
  }

  std::string axes() const {
    std::string svg =
        fmt::format(R"svg(<g transform="translate(14 {}) rotate(-90)">{}</g>)svg",
                    plot_top + (plot_height / 2), text_at(0, 0, "time per I/O, µs", "", "middle"));
    for (int tick = 0; tick * step_ <= top_ * 1.001; ++tick) {
      const double y = y_of(tick * step_);
      svg += line(plot_left, y, plot_left + plot_width, y, "grid") +
             text_at(plot_left - 6, y + 4, fmt::format("{:g}", tick * step_), "note", "end");
    }
    for (const std::uint64_t bytes :
         {std::uint64_t{0}, 4 * KiB, 256 * KiB, 16 * MiB, Ledger::all_memory}) {
      const std::string label =
          bytes == Ledger::all_memory ? "all" : size_text(static_cast<double>(bytes));
      svg += line(x_of(bytes), plot_top, x_of(bytes), plot_bottom, "grid") +
             text_at(x_of(bytes), plot_bottom + 16, label, "note", "middle");
    }
    return svg + text_at(plot_left + (plot_width / 2), plot_bottom + 34,
                         "memory open to the server beyond the I/O", "", "middle");
  }

  // Each label goes as near its point as those before it allow.
  double place(double left, double right, double wanted) {
    const auto is_free = [&](double y) {
      return y < plot_bottom && std::ranges::none_of(
                                    labels_,
                                    [&](const Label& other) {
                                      return left < other.right && other.left < right &&
                                             std::abs(other.y - y) < line_height;
                                    });
    };
    double y = wanted;
    for (int shift = 1; !is_free(y); ++shift) y = wanted + (shift % 2 == 1 ? shift : -shift);
    labels_.push_back({left, right, y});
    return y;
  }

  // It opens no memory, so it is a line to compare every point with.
  std::string baseline(const Result& result) {
    const double y = y_of(cost_of(result));
    const double right = plot_left + plot_width;
    const double label_y = place(right, right + 40, y);
    return line(plot_left, y, right, y, "baseline", result.contender == "tcp" ? 1 : 0.4) +
           text_at(right + 4, label_y + 4, result.contender, "baseline");
  }

  std::string whisker(const Result& result) const {
    const double x = x_of(result.exposure.excess_bytes);
    const double reach = cost_of(result) * result.spread / 2;
    return line(x, y_of(cost_of(result) - reach), x, y_of(cost_of(result) + reach),
                safety_of(result), 0.4);
  }

  std::string point(const Result& result) {
    const std::string safety = safety_of(result);
    const std::string linger = linger_text(result);
    const std::string name = result.contender + (linger == "0" ? "" : " (" + linger + ")");
    const double cost = cost_of(result);
    const double x = x_of(result.exposure.excess_bytes);
    const double width = 6.8 * static_cast<double>(name.size());
    const double side = x + 14 + width > plot_left + plot_width ? -1 : 1;
    const double near = x + (side * 14);
    const double y = place(std::min(near, near + (side * width)),
                           std::max(near, near + (side * width)), y_of(cost));
    return line(x, y_of(cost), near - (side * 2), y, safety, 0.4) + marker(x, y_of(cost), safety) +
           text_at(near, y + 4, name, safety, side > 0 ? "start" : "end");
  }

  std::vector<const Result*> baselines_;
  std::vector<const Result*> results_;  // slowest first
  double step_;
  double top_;
  std::vector<Label> labels_;
};

std::string svg_element(double width, double height, const std::string& content) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" viewBox="0 0 {0} {1}" width="{0}" height="{1}">)"
      "\n{2}</svg>\n",
      width, height, content);
}

std::string legend_at(double x, double y) {
  std::string svg;
  for (const char* safety : {"strict", "lazy", "none"}) {
    svg += marker(x, y - 4, safety) + text_at(x + 9, y, std::string("safety=") + safety, safety);
    x += 105;
  }
  return svg + line(x - 6, y - 4, x + 15, y - 4, "baseline") +
         text_at(x + 20, y, "no rkey", "baseline");
}

// A mix can have more parts than fit above its panel.
std::string shortened(const std::string& title) {
  constexpr std::size_t most = 52;
  return title.size() <= most ? title : title.substr(0, title.rfind(" + ", most - 6)) + " + ...";
}

}  // namespace

const char* chart_style() noexcept { return style; }

std::string chart_legend() { return svg_element(panel_width, 20, legend_at(8, 14)); }

std::string chart_of(const Report& report, const Comparison& comparison) {
  const std::string title =
      fmt::format("Cost against exposure on {}: {}", report.device, describe(comparison.workload));
  return svg_element(panel_width, panel_height,
                     "<title>" + escaped(title) + "</title>\n" + Panel(comparison).draw());
}

std::string as_svg(const Report& report) {
  constexpr double panels_top = 106;
  constexpr double row_height = panel_height + 48;
  const std::size_t count = report.comparisons.size();
  const std::size_t across = count <= 2 || count == 4 ? 2 : 3;
  const std::size_t down = (count + across - 1) / across;
  const double width = 10 + (panel_width * static_cast<double>(across));
  const double height = panels_top + (row_height * static_cast<double>(down)) + 8;
  std::string svg = fmt::format(
      "{}\n"
      R"(<rect width="{}" height="{}" fill="#fff"/>)"
      "\n",
      style, width, height);
  svg += text_at(16, 28, "Cost against exposure on " + report.device, "title");
  svg += text_at(16, 50, "Lower is faster, and further left is safer.") + legend_at(300, 50);
  for (std::size_t index = 0; index < count; ++index) {
    const Comparison& comparison = report.comparisons[index];
    const std::size_t row = index / across;
    svg +=
        fmt::format(R"svg(<g transform="translate({} {})">{}{}{}</g>)svg",
                    panel_width * static_cast<double>(index % across),
                    panels_top + (row_height * static_cast<double>(row)),
                    text_at(plot_left, -18, shortened(describe(comparison.workload.mix)), "panel"),
                    text_at(plot_left, -3, conditions_of(comparison.workload), "note"),
                    Panel(comparison).draw());
  }
  svg +=
      text_at(16, height - 36, chart_key, "note") + text_at(16, height - 20, report.caveat, "note");
  return svg_element(width, height, svg);
}

}  // namespace keyhole::bench
