// The picture of cost against exposure.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "keyhole/bench/modes/columns.hpp"
#include "keyhole/bench/modes/reports.hpp"

namespace keyhole::bench {
namespace {

constexpr double panel_width = 400;
constexpr double plot_left = 52;
constexpr double plot_width = 330;
constexpr double plot_top = 118;
constexpr double plot_height = 270;
constexpr double plot_bottom = plot_top + plot_height;
constexpr double height = plot_bottom + 100;
constexpr double line_height = 14;

constexpr const char* style = R"(<style>
.chart text{font:12px system-ui,sans-serif;fill:#1f2937}.chart .title{font-size:17px;font-weight:600}
.chart .panel{font-weight:600}.chart .note{fill:#6b7280;font-size:11px}.chart .grid{stroke:#e5e7eb}
.chart .strict{fill:#0f766e;stroke:#0f766e}.chart .lazy{fill:#c2710c;stroke:#c2710c}
.chart .none{fill:#b91c1c;stroke:#b91c1c}.chart text.strict,.chart text.lazy,.chart text.none{stroke:none}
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
  explicit Panel(const Comparison& comparison) : workload_(comparison.workload) {
    for (const Result& result : comparison.results) {
      if (result.uses_keys()) results_.push_back(&result);
    }
    std::ranges::sort(results_, {}, &Result::iops);
    const double most = results_.empty() ? 1 : 1.1 * cost_of(*results_.front());
    step_ = round_step(most);
    top_ = std::ceil(most / step_) * step_;
  }

  std::string draw() {
    std::string svg = axes();
    for (const Result* result : results_) svg += point(*result);
    return svg;
  }

 private:
  struct Label {
    double left, right, y;
  };

  static double cost_of(const Result& result) { return 1e6 / result.iops; }
  double y_of(double cost) const {
    return plot_bottom - (std::min(cost / top_, 1.0) * plot_height);
  }

  std::string axes() const {
    const std::string name = describe(workload_);
    const std::size_t comma = name.find(", ");
    std::string svg = text_at(plot_left, plot_top - 30, name.substr(0, comma), "panel") +
                      text_at(plot_left, plot_top - 15, name.substr(comma + 2), "note");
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

  std::string point(const Result& result) {
    if (labels_.empty()) {
      for (const Result* other : results_) {
        const double x = x_of(other->exposure.excess_bytes);
        labels_.push_back({x - 5, x + 5, y_of(cost_of(*other))});
      }
    }
    const std::string safety = safety_of(result);
    const std::string linger = linger_text(result);
    const std::string name = result.contender + (linger == "0" ? "" : " (" + linger + ")");
    const double cost = cost_of(result);
    const double x = x_of(result.exposure.excess_bytes);
    const double width = 6.2 * static_cast<double>(name.size());
    const double side = x + 14 + width > panel_width ? -1 : 1;
    const double near = x + (side * 14);
    const double y = place(std::min(near, near + (side * width)),
                           std::max(near, near + (side * width)), y_of(cost));
    return line(x, y_of(cost * (1 - (result.spread / 2))), x,
                y_of(cost * (1 + (result.spread / 2))), safety, 0.4) +
           line(x, y_of(cost), near - (side * 2), y, safety, 0.4) + marker(x, y_of(cost), safety) +
           text_at(near, y + 4, name, safety, side > 0 ? "start" : "end");
  }

  const Workload& workload_;
  std::vector<const Result*> results_;  // slowest first
  double step_;
  double top_;
  std::vector<Label> labels_;
};

// Small and large I/O from the pool, and small I/O from anywhere, if those were run.
std::vector<const Comparison*> to_show(const Report& report) {
  std::vector<const Comparison*> shown;
  const auto add_first = [&](const auto& wanted) {
    for (const Comparison& one : report.comparisons) {
      if (shown.size() < 3 && wanted(one.workload) && std::ranges::count(shown, &one) == 0) {
        return shown.push_back(&one);
      }
    }
  };
  add_first([](const Workload& one) { return one.size == 4 * KiB; });
  add_first([](const Workload& one) {
    return one.size == 4 * KiB && one.buffers == Buffers::unregistered;
  });
  add_first([](const Workload& one) { return one.size == MiB; });
  for (int spare = 0; spare < 3; ++spare) add_first([](const Workload& /*any*/) { return true; });
  return shown;
}

}  // namespace

std::string as_svg(const Report& report) {
  const std::vector<const Comparison*> shown = to_show(report);
  const double width =
      10 + (panel_width * static_cast<double>(std::max<std::size_t>(shown.size(), 2)));
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" viewBox="0 0 {0} {1}" width="{0}" height="{1}">)"
      "\n{2}\n"
      R"(<rect width="{0}" height="{1}" fill="#fff"/>)"
      "\n",
      width, height, style);
  svg += text_at(16, 28, "Cost against exposure on " + report.device, "title");
  svg += text_at(16, 50, "Lower is faster, and further left is safer.");
  for (double x = 300; const char* safety : {"strict", "lazy", "none"}) {
    svg += marker(x, 46, safety) + text_at(x + 9, 50, std::string("safety=") + safety, safety);
    x += 110;
  }
  svg += fmt::format(R"svg(<g transform="translate(16 {}) rotate(-90)">{}</g>)svg",
                     plot_top + (plot_height / 2), text_at(0, 0, "time per I/O, µs", "", "middle"));
  for (double x = 0; const Comparison* comparison : shown) {
    svg +=
        fmt::format(R"svg(<g transform="translate({})">{}</g>)svg", x, Panel(*comparison).draw());
    x += panel_width;
  }
  svg += text_at(
      16, height - 36,
      "In brackets: how long memory stays open after its I/O has completed. Whiskers: the spread "
      "of the repetitions.",
      "note");
  return svg + text_at(16, height - 20, report.caveat, "note") + "</svg>\n";
}

}  // namespace keyhole::bench
