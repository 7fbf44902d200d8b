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

nlohmann::json Adapter::read_profile() const {
  nlohmann::json profile =
      nlohmann::json::parse(std::ifstream(FAKE_VERBS_PROFILES "/" + profile_ + ".json"));
  profile.at("devices").at(0)["name"] = name_;
  return profile;
}

void Adapter::reload(const Change& change) const {
  nlohmann::json profile = read_profile();
  if (change) change(profile.at("devices").at(0));
  fake::load_profile_text(profile.dump());
  fake::reset_counts();
}

void Adapter::reload_as_two() const {
  nlohmann::json profile = read_profile();
  nlohmann::json second = profile.at("devices").at(0);
  second["name"] = unused_name();
  profile.at("devices").push_back(second);
  fake::load_profile_text(profile.dump());
}

Fabric Adapter::fabric() { return verbs_on(fake::address_of(0)); }
Fabric Adapter::remote_fabric() { return verbs_on(fake::remote_address_of(0)); }

}  // namespace keyhole::test
