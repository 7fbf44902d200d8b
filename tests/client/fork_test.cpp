#include <boost/asio/use_future.hpp>

#include "keyhole/client/client.hpp"
#include "keyhole/client/keyhole.h"
#include "keyhole/registration/pin_budget.hpp"
#include "support/child.hpp"
#include "support/served.hpp"

namespace keyhole::test {
namespace {

class Fork : public testing::TestWithParam<Fabric> {
 protected:
  Fork() { write_file(served.folder() / "file", data); }

  const Bytes data = pattern(MiB);
  Served served{GetParam()};
  Background serving{served.loop};
};

TEST_P(Fork, TheChildGetsAnErrorAndTheParentsIoGoesOn) {
  auto client = std::make_unique<Client>(served.url());
  client->mount();
  const File file = client->open("file");
  const Pages memory(data.size());
  RegisteredMemory registered = client->register_memory(memory.bytes());

  for (int round = 0; round < 5; ++round) {
    std::ranges::fill(memory.bytes(), std::byte{0});
    auto in_flight = client->read(file, 0, memory.bytes(), boost::asio::use_future);
    EXPECT_TRUE(in_child([&] {
      const bool refused =
          error_of([&] { client->stat(file); }) == std::errc::no_child_process &&
          error_of([&] { client->stat(file, [](auto, auto) {}); }) == std::errc::no_child_process &&
          error_of([&] { client->statistics(); }) == std::errc::no_child_process;
      registered = {};
      client.reset();
      return refused;
    }));
    EXPECT_TRUE(same_bytes(memory.bytes().first(in_flight.get()), data));
  }
  EXPECT_EQ(client->statistics().counters.connections, 1);
}

TEST_P(Fork, TheChildCanMakeAClientOfItsOwn) {
  const auto reads = [this](Client& client) {
    Bytes copy(data.size());
    client.mount();
    client.read(client.open("file"), 0, Extent(copy));
    return copy == data;
  };
  Client parents(served.url());
  ASSERT_TRUE(reads(parents));
  const PinCharge charge = PinCharge::take(page_size());
  EXPECT_TRUE(in_child([&] {
    const bool has_whole_budget = pin_budget::used() == 0;
    Client own(served.url());
    return has_whole_budget && reads(own);
  }));
  EXPECT_TRUE(reads(parents));
}

TEST_P(Fork, SoItIsWithTheCApi) {
  const std::string url =
      "nfs://" + served.server->rdma_address().to_string() + served.folder().string();
  keyhole_client* client = nullptr;
  keyhole_file* file = nullptr;
  const std::string options =
      "soft,retrans=0,timeo=300,fabric=" + std::string(to_string(GetParam().kind));
  ASSERT_EQ(keyhole_connect(url.c_str(), options.c_str(), &client), 0);
  ASSERT_EQ(keyhole_open(client, "file", 0, 0, &file), 0);
  Bytes copy(data.size());
  EXPECT_TRUE(in_child([&] {
    const bool refused = keyhole_read(file, 0, copy.data(), 1) == -ECHILD &&
                         keyhole_wait(client, nullptr, 0, 0, 0) == -ECHILD;
    keyhole_disconnect(client);
    return refused && std::string_view(keyhole_last_error()).find("fork") != std::string_view::npos;
  }));
  EXPECT_EQ(keyhole_read(file, 0, copy.data(), copy.size()), data.size());
  EXPECT_TRUE(same_bytes(copy, data));
  keyhole_close(file);
  keyhole_disconnect(client);
}

// `loop` cannot reach a server on another thread.
INSTANTIATE_TEST_SUITE_P(All, Fork, testing::Values(fabrics().back()), by_parameter);

}  // namespace
}  // namespace keyhole::test
