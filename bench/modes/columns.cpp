#include "keyhole/bench/modes/columns.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "keyhole/bench/prose.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"

namespace keyhole::bench {
namespace {

std::string number(std::optional<double> value) {
  if (!value) return "-";
  return fmt::format("{:.{}f}", *value, *value < 10 ? 2 : *value < 100 ? 1 : 0);
}

template <auto field>
std::string plain(const Workload& /*workload*/, const Result& result) {
  return number(result.*field);
}

template <std::string (*text)(const Result&)>
std::string of_result(const Workload& /*workload*/, const Result& result) {
  return text(result);
}

std::string spread(const Result& result) { return percent(result.spread); }
std::string repetitions(const Result& result) {
  return std::to_string(
      std::ranges::count_if(result.rates, [](const auto& rate) { return rate.has_value(); }));
}
std::string copied(const Result& result) { return size_text(result.bytes_copied); }
std::string pinned(const Result& result) {
  return size_text(static_cast<double>(result.exposure.pinned_bytes));
}

constexpr std::array all_columns{
    Column{"IOPS", "the median of the repetitions", plain<&Result::iops>},
    Column{"spread", "their interquartile range, over the median", of_result<spread>},
    Column{"MB/s", "millions of bytes each second", bandwidth_text},
    Column{"p50", "latency, us", plain<&Result::p50>},
    Column{"p99", "latency, us", plain<&Result::p99>},
    Column{"p99.9", "latency, us", plain<&Result::p999>},
    Column{"client", "CPU time per I/O, polling included, us", plain<&Result::client_cpu>},
    Column{"server", "the same for the server, if it is this program's own",
           plain<&Result::server_cpu>},
    Column{"map", "map and unmap alone, with local revocation, us", plain<&Result::mapping>},
    Column{"regs", "blocking registrations per I/O", plain<&Result::registrations>},
    Column{"WRs", "the client's work requests per I/O", plain<&Result::work_requests>},
    Column{"copied", "by the client's transport, per I/O", of_result<copied>},
    Column{"pinned", "the most that the strategy had pinned", of_result<pinned>},
    Column{"excess", "the most that was open to the server beyond the I/O in flight",
           of_result<excess_text>},
    Column{"linger", "the longest that a key outlived its last I/O", of_result<linger_text>},
    Column{"chose", "what auto used", of_result<choice_of>},
    Column{"rounds", "how many it ran in", of_result<repetitions>},
};

}  // namespace

std::span<const Column> columns() { return all_columns; }

std::span<const Column> speed_columns() { return columns().first(3); }

std::string bandwidth_text(const Workload& workload, const Result& result) {
  return number(result.iops * workload.mix.mean_size() / 1e6);
}

std::string safety_of(const Result& result) {
  return result.uses_keys() ? to_string(result.connection.rdma->profile.exposure.safety()) : "";
}

std::string mechanism_of(const Result& result) {
  if (result.uses_keys()) return result.connection.rdma->profile.mechanism;
  return result.connection.rdma ? "data copied through messages, with no key"
                                : "ONC RPC over plain TCP";
}

std::string choice_of(const Result& result) {
  if (!result.uses_keys() || result.connection.rdma->routes.empty()) return {};
  return std::ranges::max(result.connection.rdma->routes, {}, &Route::uses).strategy;
}

std::string excess_text(const Result& result) {
  const std::uint64_t bytes = result.exposure.excess_bytes;
  return bytes == Ledger::all_memory ? "all memory" : size_text(static_cast<double>(bytes));
}

std::string linger_text(const Result& result) {
  if (!result.exposure.linger) return "disconnect";
  const double time = std::chrono::duration<double, std::micro>(*result.exposure.linger).count();
  if (time == 0) return "0";
  return time < 1000 ? fmt::format("{:.0f} us", std::ceil(time))
                     : fmt::format("{:.0f} ms", time / 1000);
}

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : io::printable(text)) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return safe;
}

std::vector<const Result*> one_of_each(const Report& report) {
  std::vector<const Result*> firsts;
  for (const Comparison& comparison : report.comparisons) {
    for (const Result& result : comparison.results) {
      if (std::ranges::count(firsts, result.contender, &Result::contender) == 0)
        firsts.push_back(&result);
    }
  }
  return firsts;
}

}  // namespace keyhole::bench
