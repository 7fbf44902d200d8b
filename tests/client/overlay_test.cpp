#include "keyhole/client/cache/overlay.hpp"

#include <random>
#include <ranges>

#include <gtest/gtest.h>

#include "support/data.hpp"

namespace keyhole::test {
namespace {

TEST(Overlay, ShowsWhatTheWritesWouldLeaveInTheFile) {
  std::minstd_rand random;  // NOLINT(cert-*): the same on each run
  for (int round = 0; round < 2000; ++round) {
    const Bytes on_server(random() % 100, std::byte{0xFF});
    Bytes file = on_server;
    std::vector<std::pair<std::size_t, Bytes>> writes(random() % 6);
    std::size_t end = 0;
    for (auto& [offset, data] : writes) {
      offset = random() % 100;
      data.assign(1 + (random() % 40), static_cast<std::byte>(random()));
      end = std::max(end, offset + data.size());
      file.resize(std::max(file.size(), end));
      std::ranges::copy(data, &file[offset]);
    }
    const std::size_t start = random() % 150;
    Bytes range(1 + (random() % 60), std::byte{0xEE});
    client::Overlay overlay(start, range.size(), end);
    for (const auto& [offset, data] : std::views::reverse(writes))
      overlay.add_beneath(offset, data);

    const auto part_of = [&](std::span<const std::byte> all) {
      const auto rest = all.subspan(std::min(start, all.size()));
      return rest.first(std::min(range.size(), rest.size()));
    };
    const auto read = overlay.covers_all() ? std::span<const std::byte>() : part_of(on_server);
    std::ranges::copy(read, range.begin());
    ASSERT_TRUE(same_bytes(Extent(range).first(overlay.apply(range, read.size())), part_of(file)))
        << round;
  }
}

}  // namespace
}  // namespace keyhole::test
