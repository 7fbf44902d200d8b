#include "adapters/adapter.hpp"

#include <fstream>

#include <nlohmann/json.hpp>

namespace keyhole::test {
namespace {

std::string unused_name() {
  static int used = 0;
  return "adapter" + std::to_string(used++);
}

Fabric verbs_on(const std::string& address) {
  return {fabric::Kind::verbs, io::Address::parse(address).value_or(io::Address())};
}

}  // namespace

Adapter::Adapter(std::string profile, const Change& change)
    : profile_(std::move(profile)), name_(unused_name()) {
  reload(change);
}

Adapter::~Adapter() {
  fake::release_established();
  fake::set_memlock_limit(std::nullopt);
}

void Adapter::reload(const Change& change) const {
  nlohmann::json profile =
      nlohmann::json::parse(std::ifstream(FAKE_VERBS_PROFILES "/" + profile_ + ".json"));
  nlohmann::json& device = profile.at("devices").at(0);
  device["name"] = name_;
  if (change) change(device);
  fake::load_profile_text(profile.dump());
  fake::reset_counts();
}

Fabric Adapter::fabric() { return verbs_on(fake::address_of(0)); }
Fabric Adapter::remote_fabric() { return verbs_on(fake::remote_address_of(0)); }

}  // namespace keyhole::test
