#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "keyhole/client/tools/report.hpp"
#include "keyhole/client/tools/self_test/results.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"

namespace keyhole::tools::self_test {
namespace {

constexpr std::array steps_of_a_strategy{"data", "on-demand", "fence", "audit"};

std::string line(std::string text) {
  text.erase(text.find_last_not_of(' ') + 1);
  return io::printable(text) + "\n";
}

bool is_of_a_strategy(const TestStep& step) {
  return std::ranges::count(steps_of_a_strategy, step.name) != 0;
}

// A row for each strategy, and a column for each kind of step.
std::string strategy_table(const std::vector<TestStep>& steps) {
  std::vector<std::string> rows;
  for (const TestStep& step : steps) {
    if (is_of_a_strategy(step) && std::ranges::count(rows, step.subject) == 0)
      rows.push_back(step.subject);
  }
  if (rows.empty()) return {};

  std::vector<std::string> lines{fmt::format("  {:<13}", "strategy")};
  for (const std::string& row : rows) lines.push_back(fmt::format("  {:<13}", row));
  for (const char* column : steps_of_a_strategy) {
    if (std::ranges::count(steps, column, &TestStep::name) == 0) continue;
    lines.front() += fmt::format("{:<11}", column);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const auto step = std::ranges::find_if(steps, [&](const TestStep& one) {
        return one.name == column && one.subject == rows[row];
      });
      lines[row + 1] += fmt::format("{:<11}", step == steps.end() ? "-" : to_string(step->result));
    }
  }
  std::string text;
  for (const std::string& one : lines) text += line(one);
  return text;
}

std::string steps_text(const std::vector<TestStep>& steps) {
  std::string text = strategy_table(steps);
  for (const TestStep& step : steps) {
    if (!step.subject.empty() || (step.detail.empty() && step.result == Result::ok)) continue;
    text += line(fmt::format("  {:<13}{:<11}{}", step.name, to_string(step.result), step.detail));
  }
  return text;
}

std::string features_text(const std::vector<FeatureResult>& features) {
  const auto row = [](const std::string& name, const char* advertised, const char* works,
                      const std::string& detail) {
    return line(fmt::format("  {:<27}{:<12}{:<9}{}", name, advertised, works, detail));
  };
  const auto answer = [](bool yes) { return yes ? "yes" : "no"; };
  std::string text = row("feature", "advertised", "works", "");
  for (const auto& [name, advertised, works, detail] : features)
    text += row(name, advertised ? answer(*advertised) : "-", works ? answer(*works) : "untried",
                detail);
  return text;
}

std::string results_text(const DeviceResults& device) {
  const auto fact = [&](const char* name) { return device.facts[name].get<std::string>(); };
  std::string text = "\n" + line(fmt::format("{}: {}, driver {}, firmware {}", device.name,
                                             fact("link"), fact("driver"), fact("firmware")));
  text += features_text(device.features);
  for (const PortResults& port : device.ports) {
    if (port.steps.empty()) continue;
    text +=
        "\n" + line(fmt::format("{} port {}: MTU {}", device.name, port.facts["port"].get<int>(),
                                port.facts["mtu"].get<unsigned>()));
    text += steps_text(port.steps);
    for (const char* label = "errors"; const auto& [name, count] : port.errors)
      text += line(fmt::format("  {:<13}{} +{}", std::exchange(label, ""), name, count));
  }
  return text;
}

}  // namespace

std::string to_text(const Results& results) {
  std::string text;
  for (const std::string& sentence : conclusion(results)) text += line(sentence);
  for (const DeviceResults& device : results.devices) {
    if (was_tested(device)) text += results_text(device);
  }
  if (!results.iwarp.empty())
    text += "\niwarp, in user space, over TCP\n" + steps_text(results.iwarp);
  if (!results.server.empty()) text += "\nthe server\n" + steps_text(results.server);
  return text;
}

}  // namespace keyhole::tools::self_test
