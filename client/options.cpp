#include "keyhole/client/options.hpp"

#include <charconv>
#include <initializer_list>
#include <limits>

#include <fmt/format.h>

#include "keyhole/client/text.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/nfs3/binding.hpp"
#include "keyhole/rpcrdma/transport/credits.hpp"
#include "keyhole/rpcrdma/transport/private_data.hpp"

namespace keyhole {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

// One option's value, and the ways to read it. Each throws an error that says what would do.
class Value {
 public:
  Value(std::string_view name, std::optional<std::string_view> text)
      : name_(name), given_(text.has_value()), text_(client::lower_case(text.value_or(""))) {}

  template <class T>
  T one_of(std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::vector<std::string_view> names;
    for (const auto& [name, meaning] : choices) {
      if (name == text_) return meaning;
      names.push_back(name);
    }
    reject(fmt::format("one of: {}", fmt::join(names, ", ")));
  }

  bool flag() const {
    if (!given_ || text_ == "on" || text_ == "yes" || text_ == "true" || text_ == "1") return true;
    if (text_ == "off" || text_ == "no" || text_ == "false" || text_ == "0") return false;
    reject("on or off");
  }

  template <class T>
  T number(T least = 0, T most = std::numeric_limits<T>::max()) const {
    const auto [value, suffix] = leading_number();
    if (!value || !suffix.empty() || *value < least || *value > most) {
      reject(fmt::format("a number from {} to {}", least, most));
    }
    return static_cast<T>(*value);
  }

  std::size_t size(std::size_t least, std::size_t most) const {
    const auto [value, suffix] = leading_number();
    std::size_t unit = suffix.empty() ? 1 : 0;
    for (std::size_t scale = KiB; const std::string letter : {"k", "m", "g"}) {
      if (suffix == letter || suffix == letter + "b" || suffix == letter + "ib") unit = scale;
      scale *= KiB;
    }
    if (!value || unit == 0 || *value > most / unit || *value * unit < least) {
      reject(fmt::format("a size from {}K to {}K, such as 8192 or 64K", least / KiB, most / KiB));
    }
    return *value * unit;
  }

  std::string strategy() const {
    if (const StrategyType* type = find_strategy(text_)) return type->name;
    if (text_ == "auto") return text_;
    std::vector<std::string_view> names{"auto"};
    for (const StrategyType* type : strategy_types()) names.emplace_back(type->name);
    reject(fmt::format("one of: {}", fmt::join(names, ", ")));
  }

 private:
  std::pair<std::optional<std::uint64_t>, std::string_view> leading_number() const {
    const bool hex = text_.starts_with("0x");
    const char* const end = text_.data() + text_.size();
    std::uint64_t value = 0;
    const auto result = std::from_chars(text_.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10);
    if (result.ec != std::errc()) return {};
    return {value, {result.ptr, end}};
  }

  [[noreturn]] void reject(const std::string& wanted) const {
    throw_error(Errc::invalid_option,
                text_.empty() ? fmt::format("option '{}' needs a value: {}", name_, wanted)
                              : fmt::format("{}={} is not valid; use {}", name_, text_, wanted));
  }

  std::string_view name_;
  bool given_;
  std::string text_;
};

struct Option {
  std::string_view name;
  void (*apply)(ClientOptions&, const Value&);
};

std::uint32_t transfer_size(const Value& value) {
  return static_cast<std::uint32_t>(value.size(KiB, nfs3::max_transfer));
}

// clang-format off
constexpr std::array options = std::to_array<Option>({
    {"proto", [](ClientOptions& o, const Value& v) {
       o.protocol = v.one_of<Protocol>({{"rdma", Protocol::rdma}, {"tcp", Protocol::tcp}});
     }},
    {"port", [](ClientOptions& o, const Value& v) { o.port = v.number<std::uint16_t>(1); }},
    {"mountport", [](ClientOptions& o, const Value& v) { o.mount_port = v.number<std::uint16_t>(1); }},
    {"fabric", [](ClientOptions& o, const Value& v) {
       using enum fabric::Kind;
       o.rdma.fabric = v.one_of<std::optional<fabric::Kind>>(
           {{"auto", std::nullopt}, {"verbs", verbs}, {"iwarp", iwarp}, {"loop", loop}});
     }},
    {"registration", [](ClientOptions& o, const Value& v) { o.rdma.strategy.name = v.strategy(); }},
    {"safety", [](ClientOptions& o, const Value& v) {
       o.rdma.strategy.safety = v.one_of<Safety>(
           {{"strict", Safety::strict}, {"lazy", Safety::lazy}, {"none", Safety::none}});
     }},
    {"pinning", [](ClientOptions& o, const Value& v) {
       o.rdma.pinning = v.one_of<Pinning>(
           {{"pinned", Pinning::pinned}, {"on-demand", Pinning::on_demand}});
     }},
    {"remote-invalidate", [](ClientOptions& o, const Value& v) { o.rdma.strategy.remote_invalidation = v.flag(); }},
    {"poll", [](ClientOptions& o, const Value& v) {
       o.rdma.poll = microseconds(v.number<std::uint32_t>(0, 1'000'000));
     }},
    {"inline", [](ClientOptions& o, const Value& v) {
       const std::size_t size = v.size(transport::min_inline_size, transport::max_inline_size);
       transport::check_inline_size(size);
       o.rdma.inline_size = static_cast<std::uint32_t>(size);
     }},
    {"chunks", [](ClientOptions& o, const Value& v) {
       o.rdma.always_chunk = v.one_of<bool>({{"auto", false}, {"always", true}});
     }},
    {"credits", [](ClientOptions& o, const Value& v) {
       o.rdma.credits = v.number<std::uint32_t>(1, transport::max_credits);
     }},
    {"crc", [](ClientOptions& o, const Value& v) { o.rdma.crc = v.flag(); }},
    {"tos", [](ClientOptions& o, const Value& v) { o.rdma.tos = v.number<std::uint8_t>(); }},
    {"rsize", [](ClientOptions& o, const Value& v) { o.read_size = transfer_size(v); }},
    {"wsize", [](ClientOptions& o, const Value& v) { o.write_size = transfer_size(v); }},
    {"timeo", [](ClientOptions& o, const Value& v) {  // in tenths of a second, as in nfs(5)
       o.timeout = milliseconds(100) * v.number<std::uint32_t>(1, 864'000);
     }},
    {"uid", [](ClientOptions& o, const Value& v) { o.uid = v.number<std::uint32_t>(); }},
    {"gid", [](ClientOptions& o, const Value& v) { o.gid = v.number<std::uint32_t>(); }},
    {"pool", [](ClientOptions& o, const Value& v) { o.pool_size = v.size(64 * KiB, 65536 * MiB); }},
    {"hugepages", [](ClientOptions& o, const Value& v) {
       o.huge_pages = v.one_of<HugePages>(
           {{"off", HugePages::off}, {"on", HugePages::preferred}, {"required", HugePages::required}});
     }},
});
// clang-format on

}  // namespace

void ClientOptions::set(std::string_view name, std::optional<std::string_view> value) {
  const std::string wanted = client::lower_case(name);
  std::vector<std::string_view> names;
  for (const Option& option : options) {
    if (option.name == wanted) return option.apply(*this, Value(option.name, value));
    names.push_back(option.name);
  }
  const std::string_view guess = client::nearest(wanted, names);
  throw_error(Errc::invalid_option,
              guess.empty()
                  ? fmt::format("unknown option '{}'; use one of: {}", name, fmt::join(names, ", "))
                  : fmt::format("unknown option '{}'; did you mean '{}'?", name, guess));
}

void ClientOptions::set_all(std::string_view list) {
  for (const std::string_view item : client::split(list, ',')) {
    const std::size_t equals = item.find('=');
    set(item.substr(0, equals),
        equals == std::string_view::npos ? std::nullopt : std::optional(item.substr(equals + 1)));
  }
}

}  // namespace keyhole
