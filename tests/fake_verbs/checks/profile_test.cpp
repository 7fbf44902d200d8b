#include <filesystem>

#include "fixture.hpp"

namespace rig {
namespace {

using Profiles = FakeTest;

TEST_F(Profiles, EachWithReliableConnectionsCarriesData) {
  int connected = 0;
  for (const auto& file : std::filesystem::directory_iterator(FAKE_VERBS_PROFILES)) {
    const std::string name = file.path().stem();
    if (name == "efa") continue;
    const Connection link(use(name));
    (*link.server.memory)[0] = 'x';
    link.client.read(one_byte(link.client), remote(*link.server.memory));
    EXPECT_EQ(link.client.completion().status, IBV_WC_SUCCESS) << name;
    EXPECT_EQ((*link.client.memory)[0], 'x') << name;
    ++connected;
  }
  EXPECT_GE(connected, 11);
}

TEST_F(Profiles, AReportLoadsWithItsOtherKeysAndItsGaps) {
  control::load_profile_text(R"({"kernel": "6.12", "devices": [{
    "name": "new0", "link": "RoCE", "steps": [1], "firmware": null,
    "limits": {"max_sge": 2, "max_qp_rd_atom": 4, "max_qp_init_rd_atom": 4, "max_inline_data": 64},
    "features": {"window_type_1": {"advertised": true, "works": false, "note": "x"},
                 "window_type_2": {"advertised": true, "works": null}, "other": 1}}]})");
  Connection link(control::remote_address_of(0));
  EXPECT_EQ(link.client.add_window(IBV_MW_TYPE_1), nullptr);
  EXPECT_NE(link.client.add_window(IBV_MW_TYPE_2), nullptr);
}

TEST_F(Profiles, AnErrorNamesItsCause) {
  const auto refusal = [](const char* cause) {
    return testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(cause));
  };
  const auto loading = [](const char* text) { return [=] { control::load_profile_text(text); }; };
  EXPECT_THAT(loading("{"), refusal("parse error"));
  EXPECT_THAT(loading("{}"), refusal("'devices' not found"));
  EXPECT_THAT(loading(R"({"devices": 1})"), refusal("must be a list"));
  EXPECT_THAT(loading(R"({"devices": [{"link": "RoCE"}]})"), refusal("has no \"name\""));
  EXPECT_THAT(loading(R"({"devices": [{"name": "a", "link": "USB"}]})"),
              refusal("one of InfiniBand, RoCE"));
  EXPECT_THAT(
      loading(R"({"devices": [{"name": "a", "link": "RoCE", "limits": {"max_sge": "1"}}]})"),
      refusal("\"max_sge\" cannot be \"1\""));
  EXPECT_THAT([] { use("absent"); }, refusal("absent.json"));
}

}  // namespace
}  // namespace rig
