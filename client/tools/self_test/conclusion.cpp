#include <algorithm>

#include <fmt/format.h>

#include "keyhole/client/tools/report.hpp"
#include "keyhole/client/tools/self_test/results.hpp"
#include "keyhole/rpcrdma/fabric/verbs/inventory.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::tools::self_test {
namespace {

using Sentences = std::vector<std::string>;

constexpr std::size_t most_failures_named = 5;

struct Place {
  std::string name;
  const std::vector<TestStep>* steps;
};

std::string port_name(const DeviceResults& device, const PortResults& port) {
  if (device.ports.size() == 1) return device.name;
  return fmt::format("{} port {}", device.name, port.facts["port"].get<int>());
}

// Those where any step ran.
std::vector<Place> places_of(const Results& results) {
  std::vector<Place> places{{"this machine", &results.general}};
  for (const DeviceResults& device : results.devices) {
    for (const PortResults& port : device.ports)
      places.push_back({port_name(device, port), &port.steps});
  }
  places.push_back({"the iwarp fabric", &results.iwarp});
  places.push_back({"the server", &results.server});
  std::erase_if(places, [](const Place& place) { return place.steps->empty(); });
  return places;
}

bool reached_server_by_verbs(const Results& results) {
  if (results.server.empty() || results.server.front().result != Result::ok) return false;
  return results.server.front().figures["fabric"] == to_string(fabric::Kind::verbs);
}

// Someone who has an adapter runs the test for that adapter's sake.
bool missed_every_device(const Results& results) {
  return !results.devices.empty() && std::ranges::none_of(results.devices, was_tested) &&
         !reached_server_by_verbs(results);
}

std::string verdict_on(const Results& results, std::size_t failed) {
  std::size_t done = failed;
  Sentences names;
  for (const auto& [name, steps] : places_of(results)) {
    done += static_cast<std::size_t>(std::ranges::count(*steps, Result::ok, &TestStep::result));
    names.push_back(name);
  }
  if (done == 0) return "The self-test failed: there was nothing that it could test.";
  if (failed != 0) return fmt::format("The self-test failed in {} of {} steps.", failed, done);
  if (missed_every_device(results)) return "The self-test failed: it could test no RDMA device.";
  return fmt::format("The self-test passed all {} steps, on {}.", done, io::listed(names));
}

void add_skips(Sentences& sentences, const Results& results) {
  for (const DeviceResults& device : results.devices) {
    if (!device.skipped.empty())
      sentences.push_back(fmt::format("{} was skipped: {}.", device.name, device.skipped));
    for (const PortResults& port : device.ports) {
      if (!port.skipped.empty())
        sentences.push_back(
            fmt::format("{} was skipped: {}.", port_name(device, port), port.skipped));
    }
  }
  if (!results.devices.empty() && !results.server.empty() && !reached_server_by_verbs(results))
    sentences.emplace_back("The server was not reached through an RDMA device.");
  if (!fabric::verbs::is_built_in()) {
    sentences.emplace_back("This Keyhole was built without verbs, so no adapter was tested.");
  } else if (results.listed_devices && results.devices.empty()) {
    sentences.emplace_back(
        "This machine has no RDMA device, so no adapter was tested. If one is fitted, "
        "load its driver and install ibverbs-providers; 'rdma link add' makes a software device.");
  }
}

void add_false_claims(Sentences& sentences, const DeviceResults& device) {
  Sentences names;
  for (const FeatureResult& feature : device.features) {
    if (feature.advertised == true && feature.works == false) names.push_back(feature.name);
  }
  if (names.empty() || !was_tested(device)) return;
  sentences.push_back(fmt::format("{} lacks {}, though {} advertised.", device.name,
                                  io::listed(names), names.size() == 1 ? "that is" : "those are"));
}

void add_choice_of_auto(Sentences& sentences, const Place& place) {
  const auto step = std::ranges::find(*place.steps, "timings", &TestStep::name);
  if (step == place.steps->end() || step->result != Result::ok) return;
  const std::size_t before = sentences.size();
  for (const Json& reads : step->figures["reads"]) {
    if (reads["faster"].is_null()) continue;
    const std::string chosen = reads["auto"];
    const std::string faster = reads["faster"];
    sentences.push_back(fmt::format(
        "On {}, auto reads {} by {} in {:.1f} us, but {} is as strict and takes {:.1f} us.",
        place.name, size_text(reads["size"]), chosen, reads["us"][chosen].get<double>(), faster,
        reads["us"][faster].get<double>()));
  }
  if (sentences.size() == before)
    sentences.push_back(
        fmt::format("On {}, no strict way is clearly faster than auto's.", place.name));
}

}  // namespace

bool was_tested(const DeviceResults& device) {
  return std::ranges::any_of(device.ports,
                             [](const PortResults& port) { return !port.steps.empty(); });
}

std::vector<std::string> failures(const Results& results) {
  Sentences all;
  for (const auto& [place, steps] : places_of(results)) {
    for (const TestStep& step : *steps) {
      if (step.result != Result::failed) continue;
      all.push_back(fmt::format("On {}, {}{} failed: {}.", place, step.name,
                                step.subject.empty() ? "" : " (" + step.subject + ")",
                                step.detail));
    }
  }
  return all;
}

bool passed(const Results& results) {
  return !places_of(results).empty() && failures(results).empty() && !missed_every_device(results);
}

std::vector<std::string> conclusion(const Results& results) {
  Sentences sentences = failures(results);
  const std::size_t failed = sentences.size();
  if (failed > most_failures_named) {
    sentences.resize(most_failures_named);
    sentences.push_back(fmt::format("The report has the other {}.", failed - most_failures_named));
  }
  sentences.insert(sentences.begin(), verdict_on(results, failed));
  add_skips(sentences, results);
  for (const DeviceResults& device : results.devices) add_false_claims(sentences, device);
  for (const Place& place : places_of(results)) add_choice_of_auto(sentences, place);
  return sentences;
}

}  // namespace keyhole::tools::self_test
