// doctor: reports what was found.

#include "keyhole/client/tools/doctor.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "keyhole/client/tools/commands.hpp"
#include "keyhole/client/tools/report.hpp"
#include "keyhole/registration/pin_budget.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/pinning_check.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::tools {
namespace {

using Json = nlohmann::ordered_json;

using diagnostics::usual_memlock_limit;

std::string server_verdict(const std::vector<Step>& steps) {
  const auto failed = std::ranges::find(steps, Step::Result::failed, &Step::result);
  if (failed != steps.end() && failed->name == "path")
    return fmt::format("The server works, but not on every path: {}.", failed->detail);
  if (failed != steps.end())
    return fmt::format("The server cannot be used, since {} failed: {}.", failed->name,
                       failed->detail);
  return std::ranges::find(steps, "read", &Step::name)->result == Step::Result::ok
             ? "The server works: a file was read from it."
             : "The server can be mounted, but there was no file to read.";
}

// The server comes first, since whoever names one is asking about it.
std::vector<std::string> conclude(const std::vector<DeviceReport>& devices,
                                  const std::vector<Step>& steps) {
  std::vector<std::string> sentences;
  std::vector<std::string> ready;
  for (const DeviceReport& device : devices) {
    if (device.fabric != fabric::Kind::verbs) continue;
    if (device.problem.empty()) {
      ready.push_back(device.listing.name);
    } else {
      sentences.push_back(
          fmt::format("{} has a problem: {}.", device.listing.name, device.problem));
    }
  }
  sentences.insert(
      sentences.begin(),
      !ready.empty()
          ? fmt::format("RDMA is ready on {}; 'keyhole doctor --self-test' tests it in depth.",
                        io::listed(ready))
      : !fabric::verbs::is_built_in()
          ? "This Keyhole was built without verbs, so it uses its iwarp fabric, over TCP."
      : sentences.empty()
          ? "This machine has no RDMA device, so Keyhole uses its iwarp fabric, over TCP."
          : "No RDMA device is ready.");
  if (!steps.empty()) sentences.insert(sentences.begin(), server_verdict(steps));
  if (pin_budget::limit() < usual_memlock_limit)
    sentences.emplace_back("The memlock limit is low; raise it with 'ulimit -l'.");
  return sentences;
}

std::string memlock_text() {
  const std::size_t limit = pin_budget::limit();
  if (limit == SIZE_MAX) return "memlock limit: none\n";
  return fmt::format(
      "memlock limit: {} KiB{}\n", limit / KiB,
      limit < usual_memlock_limit ? "; pinned I/O will be slow, so raise it with 'ulimit -l'" : "");
}

std::string device_text(const DeviceReport& device) {
  const bool verbs = device.fabric == fabric::Kind::verbs;
  std::string text =
      fmt::format("\n{} ({}), pinning={}\n", device.listing.name,
                  verbs ? "verbs" : "in user space, over TCP", to_string(device.pinning));
  for (const auto& port : device.listing.ports) {
    text += fmt::format("  port {}: {}, {}\n", port.number, port.state, port.link);
  }
  for (const io::Address& address : device.listing.addresses) {
    text += fmt::format("  address: {}\n", address.host());
  }
  if (!device.problem.empty()) return text + "  unusable: " + device.problem + "\n";

  const Capabilities& can = device.capabilities;
  if ((can.wide_windows || can.narrow_windows) && !can.window_bounds) {
    text += "  it does not enforce window bounds, so a window opens its whole parent region\n";
  }
  for (const auto& [name, profile] : device.strategies) {
    text += profile ? fmt::format("  {:<12} {:<7} {}\n  {:<20} reach: {}\n", name,
                                  to_string(profile->exposure.safety()), profile->mechanism, "",
                                  describe(profile->exposure))
                    : fmt::format("  {:<12} not supported\n", name);
  }
  for (const char* label = "auto"; const Route& route : device.routes) {
    text += fmt::format("  {:<12} {:<7} {}\n", std::exchange(label, ""),
                        to_string(route.exposure.safety()), describe(route));
  }
  return text;
}

Json device_json(const DeviceReport& device) {
  Json json{{"device", device.listing.name},
            {"fabric", to_string(device.fabric)},
            {"pinning", to_string(device.pinning)},
            {"on_demand_paging", device.listing.on_demand_paging},
            {"window_bounds", device.capabilities.window_bounds},
            {"problem", device.problem.empty() ? Json() : Json(device.problem)},
            {"ports", Json::array()},
            {"addresses", Json::array()},
            {"strategies", Json::array()},
            {"routes", to_json(device.routes)}};
  for (const auto& port : device.listing.ports) {
    json["ports"].push_back({{"port", port.number}, {"state", port.state}, {"link", port.link}});
  }
  for (const io::Address& address : device.listing.addresses)
    json["addresses"].push_back(address.host());
  for (const auto& [name, profile] : device.strategies) {
    Json strategy{{"name", name}, {"supported", profile.has_value()}};
    if (profile) {
      strategy.update({{"safety", to_string(profile->exposure.safety())},
                       {"mechanism", profile->mechanism},
                       {"exposure", describe(profile->exposure)}});
    }
    json["strategies"].push_back(strategy);
  }
  return json;
}

void print_as_json(const std::vector<DeviceReport>& devices, const std::vector<Step>& steps) {
  const std::size_t limit = pin_budget::limit();
  Json json{{"conclusion", conclude(devices, steps)},
            {"memlock_limit", limit == SIZE_MAX ? Json() : Json(limit)},
            {"devices", Json::array()},
            {"steps", Json::array()}};
  for (const DeviceReport& device : devices) json["devices"].push_back(device_json(device));
  for (const Step& step : steps) {
    json["steps"].push_back(
        {{"step", step.name}, {"result", to_string(step.result)}, {"detail", step.detail}});
  }
  print_json(json);
}

void print_as_text(const std::vector<DeviceReport>& devices, const std::vector<Step>& steps) {
  std::string text;
  for (const std::string& sentence : conclude(devices, steps))
    text += io::printable(sentence) + "\n";
  text += "\n" + memlock_text();
  if (devices.front().fabric != fabric::Kind::verbs) {
    text += "RDMA devices: none; iwarp needs none, and 'rdma link add' makes a software one\n";
  }
  for (const DeviceReport& device : devices) text += device_text(device);
  if (!steps.empty()) text += "\n";
  for (const Step& step : steps) {
    text += fmt::format("{:<8} {:<8} {}\n", step.name, to_string(step.result),
                        io::printable(step.detail));
  }
  print(text);
}

}  // namespace

const char* to_string(Step::Result result) noexcept {
  if (result == Step::Result::ok) return "ok";
  return result == Step::Result::failed ? "failed" : "skipped";
}

int doctor(const Flags& flags, const std::string& url) {
  Url target = url.empty() ? Url{.host = {}} : Url::parse(url);
  target.options.set_all(flags.options);
  const std::vector<DeviceReport> devices = examine_devices(target.options);
  const std::vector<Step> steps = url.empty() ? std::vector<Step>() : examine_server(target);
  (flags.json ? print_as_json : print_as_text)(devices, steps);
  return std::ranges::count(steps, Step::Result::failed, &Step::result) == 0 ? exit_done
                                                                             : exit_failed;
}

}  // namespace keyhole::tools
