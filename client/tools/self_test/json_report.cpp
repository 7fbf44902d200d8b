#include <cmath>

#include <fmt/format.h>

#include "keyhole/client/tools/self_test/results.hpp"
#include "keyhole/rpcrdma/diagnostics/redaction.hpp"

namespace keyhole::tools::self_test {
namespace {

void make_anonymous(Results& results, const std::vector<std::string>& names) {
  const auto clean = [&](std::string& text) { text = diagnostics::redact(text, names); };
  const auto clean_steps = [&](std::vector<TestStep>& steps) {
    for (TestStep& step : steps) {
      clean(step.detail);
      if (diagnostics::holds_hardware_address(step.subject)) clean(step.subject);
    }
  };

  // The errors of a session may quote paths and the server's list of exports.
  for (TestStep& step : results.server) {
    if (!step.error_kind.empty()) step.detail = step.error_kind;
  }
  for (std::vector<TestStep>* steps : {&results.general, &results.iwarp, &results.server})
    clean_steps(*steps);
  for (int index = 0; DeviceResults & device : results.devices) {
    if (diagnostics::holds_hardware_address(device.name))
      device.name = fmt::format("device{}", index);
    ++index;
    clean(device.skipped);
    for (FeatureResult& feature : device.features) clean(feature.detail);
    for (PortResults& port : device.ports) {
      clean(port.skipped);
      clean_steps(port.steps);
    }
  }
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json steps_json(const std::vector<TestStep>& steps) {
  Json all = Json::array();
  for (const TestStep& step : steps) {
    all.push_back({{"step", step.name},
                   {"subject", text_or_null(step.subject)},
                   {"result", to_string(step.result)},
                   {"detail", step.detail},
                   {"seconds", std::round(step.seconds * 100) / 100},
                   {"figures", step.figures}});
  }
  return all;
}

Json results_json(const DeviceResults& device) {
  Json json{{"name", device.name}};
  json.update(device.facts);
  for (const auto& [name, advertised, works, detail] : device.features) {
    json["features"][name] = {{"advertised", advertised.value_or(false)},
                              {"works", works ? Json(*works) : Json()},
                              {"detail", detail}};
  }
  json["ports"] = Json::array();
  for (const PortResults& port : device.ports) {
    json["ports"].push_back(port.facts);
    json["ports"].back().update({{"skipped", text_or_null(port.skipped)},
                                 {"error_counters", port.errors},
                                 {"steps", steps_json(port.steps)}});
  }
  return json;
}

}  // namespace

Json to_shareable_json(Results results, const std::vector<std::string>& names) {
  make_anonymous(results, names);
  Json json{{"passed", passed(results)}, {"conclusion", conclusion(results)}};
  json.update(results.machine);
  json.update({{"devices", Json::array()}, {"unopened_devices", Json::array()}});
  for (const DeviceResults& device : results.devices) {
    if (device.facts.is_null()) {
      json["unopened_devices"].push_back({{"name", device.name}, {"problem", device.skipped}});
    } else {
      json["devices"].push_back(results_json(device));
    }
  }
  json["steps"] = steps_json(results.general);
  json["iwarp"] = steps_json(results.iwarp);
  json["server"] = steps_json(results.server);
  return json;
}

}  // namespace keyhole::tools::self_test
