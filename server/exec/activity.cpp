#include "keyhole/server/exec/activity.hpp"

namespace keyhole::server {
namespace {

constexpr std::size_t most_clients = 4096;
constexpr ExportId no_export{};

}  // namespace

Activity::Totals& Activity::Totals::operator+=(const Totals& more) {
  for (const auto& [key, tally] : more.calls) calls[key] += tally;
  for (const auto& [bits, other] : more.clients) {
    Client& client = clients[bits];
    client = {other.address, client.calls + other.calls, client.bytes_read + other.bytes_read,
              client.bytes_written + other.bytes_written,
              std::max(client.last_call, other.last_call)};
  }
  return *this;
}

void Activity::record(const Call& call) {
  const Key key{call.volume != nullptr ? call.volume->id() : no_export, &call.procedure};
  if (last_tally_ == nullptr || key != last_key_) last_tally_ = &tallies_[last_key_ = key];
  rpc::CallTally& tally = *last_tally_;
  ++tally.calls;
  tally.errors += call.failed ? 1 : 0;
  tally.bytes += call.bytes_read + call.bytes_written;
  if (measures_latency_) tally.add_latency(std::chrono::steady_clock::now() - call.arrival);

  Client& client = client_at(call.client);
  ++client.calls;
  client.bytes_read += call.bytes_read;
  client.bytes_written += call.bytes_written;
  client.last_call = call.arrival;
}

Activity::Client& Activity::client_at(const io::Address& address) {
  const AddressBits bits = address.bits();
  if (last_client_ != nullptr && bits == last_address_) return *last_client_;
  if (clients_.size() == most_clients && !clients_.contains(bits)) {
    clients_.erase(std::ranges::min_element(
        clients_, {}, [](const auto& entry) { return entry.second.last_call; }));
  }
  last_address_ = bits;
  last_client_ = &clients_.try_emplace(bits, Client{address}).first->second;
  return *last_client_;
}

void Activity::forget_all_but(const ExportSet& exports) {
  last_tally_ = nullptr;
  std::erase_if(tallies_, [&](const auto& entry) {
    return entry.first.first != no_export && exports.find(entry.first.first) == nullptr;
  });
}

Activity::Totals Activity::totals(const ExportSet& exports) const {
  Totals totals{.clients = clients_};
  for (const auto& [key, tally] : tallies_) {
    const Export* const exported = exports.find(key.first);
    totals.calls[{exported != nullptr ? exported->volume()->path().string() : "",
                  key.second->version, key.second->name}] += tally;
  }
  return totals;
}

}  // namespace keyhole::server
