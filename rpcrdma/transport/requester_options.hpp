#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "keyhole/registration/strategy_registry.hpp"
#include "keyhole/rpcrdma/defaults.hpp"
#include "keyhole/rpcrdma/fabric/kind.hpp"
#include "keyhole/rpcrdma/io/address.hpp"

#pragma GCC visibility push(default)

namespace keyhole::transport {

struct RequesterOptions {
  /// By default `verbs` if the address is not loopback and an RDMA device reaches it, else `iwarp`.
  std::optional<fabric::Kind> fabric;
  StrategyRequest strategy;
  std::optional<Pinning> pinning;
  /// The largest inline message in each direction, if the server agrees.
  std::uint32_t inline_size = 8 * KiB;
  /// Puts payloads in chunks even when they would fit inline.
  bool always_chunk = false;
  std::uint32_t credits = 64;
  /// For Long Calls and Reply chunks, registered once. What does not fit is mapped for each call.
  std::size_t scratch_size = 512 * KiB;
  /// How long the connection is polled after its last work, before it sleeps.
  Duration poll = defaults::poll;
  std::optional<std::uint8_t> tos;
  bool crc = true;
  /// Lets an adapter reorder its writes to memory within a transfer, which is faster on some hosts.
  bool relaxed_ordering = false;
  /// Confines the thread of the connection's loop to the CPUs of the adapter's NUMA node.
  bool affinity = false;
  /// Told, on the loop, of what happens to the RDMA device, such as a port that goes down.
  std::function<void(const std::string&)> on_device_event{};
  /// The local address to connect from, which also chooses the device. Its port is ignored.
  std::optional<io::Address> source{};
  /// As `always_chunk`, but only for the payloads of arguments. A server can then fetch no data for
  /// a call whose connection has been given up.
  bool chunk_arguments = false;

  /// Sets one option from its text form, in any letter case. A flag needs no value.
  /// Throws std::system_error with Errc::invalid_option.
  void set(std::string_view name, std::optional<std::string_view> value);
  /// The same, but returns false for a name that it does not know, which may be the caller's own.
  [[nodiscard]] bool try_set(std::string_view name, std::optional<std::string_view> value);
  /// Those that set() takes.
  static std::vector<std::string_view> names();
};

}  // namespace keyhole::transport

#pragma GCC visibility pop
