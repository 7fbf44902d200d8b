#pragma once

#include <map>
#include <string_view>
#include <unordered_map>

#include "keyhole/rpcrdma/io/address.hpp"
#include "keyhole/rpcrdma/rpc/calls/call_tally.hpp"
#include "keyhole/server/exports/export_set.hpp"

namespace keyhole::server {

/// Who has had one loop do what, for the metrics and the status. It takes no lock.
class Activity : NonMovable {
 public:
  /// A procedure of any version of NFS. They live as long as the program.
  struct Procedure {
    std::string_view version;
    std::string_view name;
  };

  struct Call {
    const Procedure& procedure;
    const Volume* volume = nullptr;  ///< null if its handle named none
    const io::Address& client;
    TimePoint arrival;
    bool failed = false;
    std::size_t bytes_read = 0;
    std::size_t bytes_written = 0;
  };

  /// Orders clients by how busy they have been lately, and then by their latest call.
  using Load = std::pair<std::uint64_t, TimePoint>;

  struct Client {
    /// A call counts as much as 4 KiB of data.
    Load load_since(const Client& earlier) const noexcept {
      const auto work = [](const Client& one) {
        return (one.calls * 4 * KiB) + one.bytes_read + one.bytes_written;
      };
      return {work(*this) - std::min(work(earlier), work(*this)), last_call};
    }

    io::Address address;
    std::uint64_t calls = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
    TimePoint last_call;
  };
  using AddressBits = std::array<std::uint8_t, 16>;

  /// Those of several loops can be added up.
  struct Totals {
    Totals& operator+=(const Totals& more);

    /// By the export's path, the version and the procedure.
    std::map<std::tuple<std::string, std::string_view, std::string_view>, rpc::CallTally> calls;
    std::map<AddressBits, Client> clients;
  };

  /// Without `measures_latency` it never reads the clock.
  explicit Activity(bool measures_latency) : measures_latency_(measures_latency) {}

  /// As the call is answered.
  void record(const Call& call);
  void forget_all_but(const ExportSet& exports);
  Totals totals(const ExportSet& exports) const;

 private:
  using Key = std::pair<ExportId, const Procedure*>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept {
      return static_cast<std::size_t>(key.first) ^ reinterpret_cast<std::uintptr_t>(key.second);
    }
  };

  Client& client_at(const io::Address& address);

  bool measures_latency_;
  std::unordered_map<Key, rpc::CallTally, KeyHash> tallies_;
  std::map<AddressBits, Client> clients_;
  // Calls come in runs, so most need no search.
  Key last_key_;
  rpc::CallTally* last_tally_ = nullptr;
  AddressBits last_address_{};
  Client* last_client_ = nullptr;
};

}  // namespace keyhole::server
