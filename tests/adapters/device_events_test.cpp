// A port, a bond or a driver fails under calls in flight.

#include "adapters/adapter.hpp"

namespace keyhole::test {
namespace {

using testing::HasSubstr;

struct Outage {
  std::string event;
  std::string logged;
  void (*begin)(std::size_t device);
  void (*end)(std::size_t device);
};

struct OutageCase {
  std::string profile;
  Outage outage;
  bool wildcard = false;

  friend std::ostream& operator<<(std::ostream& out, const OutageCase& one) {
    return out << one.profile << '_' << one.outage.event << (one.wildcard ? "_wildcard" : "");
  }
};

std::vector<OutageCase> outage_cases() {
  const std::array outages{
      Outage{"PORT_ERR", "is down (PORT_ERR)", fake::take_port_down, fake::bring_port_up},
      Outage{"ADDR_CHANGE", "(ADDR_CHANGE)", fake::change_address, [](std::size_t) {}},
      Outage{"DEVICE_REMOVAL", "was removed (DEVICE_", fake::remove_device, fake::restore_device},
      Outage{"DEVICE_FATAL", "(DEVICE_FATAL)", fake::fail_device, fake::restore_device}};
  std::vector<OutageCase> cases;
  for (const Outage& outage : outages) {
    for (const std::string& profile : adapter_profiles) cases.push_back({profile, outage});
    cases.push_back({"mlx5", outage, true});
  }
  return cases;
}

class DeviceEvents : public testing::TestWithParam<OutageCase> {
 protected:
  DeviceEvents() {
    dispatcher.add(echo_procedure.program, echo_procedure.version, service);
    const io::Address device = Adapter::fabric().address;
    const io::Address any = io::Address::parse("0.0.0.0").value_or(device);
    const io::Address bound =
        server.listen(fabric::Kind::verbs, GetParam().wildcard ? any : device);
    transport::RequesterOptions options = options_for(Adapter::fabric());
    options.on_device_event = client_log.sink();
    rig.connect(device.with_port(bound.port()), options);
    rig.client->set_recovery({});
  }
  ~DeviceEvents() override { rig.client->close(); }

  Adapter adapter{GetParam().profile};
  DeviceLog client_log;
  DeviceLog server_log;
  ClientRig rig;
  EchoService service;
  rpc::Dispatcher dispatcher;
  transport::RdmaServer server{rig.loop.loop(),
                               dispatcher,
                               {.poll = Duration::zero()},
                               {.on_device_event = server_log.sink()}};
};

INSTANTIATE_TEST_SUITE_P(Profiles, DeviceEvents, testing::ValuesIn(outage_cases()), by_parameter);

TEST_P(DeviceEvents, AreLoggedByNameAndCallsGoOnAfterwards) {
  const Outage& outage = GetParam().outage;
  for (std::size_t round = 1; round <= 2; ++round) {
    ASSERT_TRUE(rig.echo(1));  // which brings the credits
    service.holding = true;
    std::deque<EchoCall> calls;
    for (std::size_t index = 0; index < 4; ++index)
      rig.client->submit(calls.emplace_back((40 * KiB) + index));
    EXPECT_TRUE(rig.await([&] { return service.held.size() == calls.size(); }));

    outage.begin(0);
    EXPECT_TRUE(rig.await([&] {
      return client_log.count(outage.logged) >= round && server_log.count(outage.logged) >= round;
    })) << testing::PrintToString(client_log.lines)
        << testing::PrintToString(server_log.lines);
    service.holding = false;
    service.answer_all();
    rig.loop.run_until([] { return false; }, std::chrono::milliseconds(30));
    outage.end(0);

    if (!rig.await([&] { return std::ranges::all_of(calls, &EchoCall::endings); }))
      rig.client->close();
    for (const EchoCall& call : calls) ASSERT_TRUE(call.echoed());
  }
  EXPECT_THAT(client_log.lines.at(0), HasSubstr(adapter.name()));
  EXPECT_THAT(server_log.lines.at(0), HasSubstr(adapter.name()));
  EXPECT_LE(server_log.count(outage.logged), 4);  // a removal may raise two events
  EXPECT_EQ(server.connection_count(), 1);
}

// Some drivers cannot finish a removal while a process has the device open.
TEST(TwoDevices, OneThatIsRemovedIsClosedWhileTheOtherIsInUse) {
  const Adapter adapter("mlx5");
  adapter.reload_as_two();
  EchoService service;
  rpc::Dispatcher dispatcher;
  dispatcher.add(echo_procedure.program, echo_procedure.version, service);
  ClientRig rig;
  transport::RdmaServer server{rig.loop.loop(), dispatcher, {.poll = Duration::zero()}, {}};
  rig.connect(server.listen(fabric::Kind::verbs, Adapter::fabric().address),
              options_for(Adapter::fabric()));
  ASSERT_TRUE(rig.echo(1));
  const std::size_t with_one = fake::open_contexts();

  server.listen(fabric::Kind::verbs, io::Address::parse("0.0.0.0").value_or(io::Address()));
  EXPECT_EQ(fake::open_contexts(), with_one + 1);
  fake::remove_device(1);
  EXPECT_TRUE(rig.await([&] { return fake::open_contexts() == with_one; }));
  EXPECT_TRUE(rig.echo(1));
  rig.client->close();
}

}  // namespace
}  // namespace keyhole::test
