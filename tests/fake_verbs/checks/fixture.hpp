#pragma once

#include <gmock/gmock.h>

#include "fake_verbs/control.hpp"
#include "rig.hpp"

namespace rig {

namespace control = fake_verbs::control;

constexpr unsigned window_parent = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;

class FakeTest : public testing::Test {
 protected:
  FakeTest() {
    control::set_seed(1);
    control::set_memlock_limit(SIZE_MAX);
    control::reset_counts();
  }

  /// Returns an address at which the profile's device can be reached.
  static std::string use(const std::string& profile) {
    control::load_profile(FAKE_VERBS_PROFILES "/" + profile + ".json");
    return control::remote_address_of(0);
  }
};

inline Remote remote(const Memory& memory, std::size_t offset = 0) {
  return {memory.address(offset), memory.region->rkey};
}

inline ibv_sge one_byte(const End& end) { return end.memory->slice(0, 1); }

/// The status of a Write of one byte from the client.
inline ibv_wc_status write_status(const Attempt& link, Remote target) {
  link.client.write(one_byte(link.client), target);
  return link.client.completion().status;
}

}  // namespace rig
