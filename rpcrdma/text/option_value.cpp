#include "keyhole/rpcrdma/text/option_value.hpp"

#include <charconv>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategy_registry.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::transport {
namespace {

std::string_view first_item(std::string_view list) {
  bool quoted = false;
  for (std::size_t index = 0; index < list.size(); ++index) {
    if (list[index] == ',' && !quoted) return list.substr(0, index);
    quoted = quoted != (list[index] == '"');
  }
  if (quoted) throw_error(Errc::invalid_option, fmt::format("a quote is not closed in {}", list));
  return list;
}

}  // namespace

OptionValue::OptionValue(std::string_view name, std::optional<std::string_view> text)
    : name_(name), given_(text.has_value()), text_(io::lower_case(text.value_or(""))) {}

bool OptionValue::flag() const {
  if (!given_ || text_ == "on" || text_ == "yes" || text_ == "true" || text_ == "1") return true;
  if (text_ == "off" || text_ == "no" || text_ == "false" || text_ == "0") return false;
  reject("on or off");
}

bool OptionValue::lists(std::string_view word) const {
  return std::ranges::count(io::split(text_, ':'), word) != 0;
}

std::size_t OptionValue::size(std::size_t least, std::size_t most) const {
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

std::string OptionValue::strategy() const {
  if (const StrategyType* type = find_strategy(text_)) return type->name;
  if (text_ == "auto") return text_;
  std::vector<std::string_view> names{"auto"};
  for (const StrategyType* type : strategy_types()) names.emplace_back(type->name);
  reject(fmt::format("one of: {}", fmt::join(names, ", ")));
}

std::optional<fabric::Kind> OptionValue::fabric() const {
  using enum fabric::Kind;
  return one_of<std::optional<fabric::Kind>>(
      {{"auto", std::nullopt}, {"verbs", verbs}, {"iwarp", iwarp}, {"loop", loop}});
}

Pinning OptionValue::pinning() const {
  return one_of<Pinning>({{"pinned", Pinning::pinned}, {"on-demand", Pinning::on_demand}});
}

Duration OptionValue::polling_time() const {
  return std::chrono::microseconds(number<std::uint32_t>(0, 1'000'000));
}

void OptionValue::require(std::string_view only, std::string_view why) const {
  if (text_ == only) return;
  throw_error(Errc::invalid_option,
              fmt::format("{0}={1} cannot be honoured: {2}; use {0}={3}", name_, text_, why, only));
}

std::pair<std::optional<std::uint64_t>, std::string_view> OptionValue::leading_number() const {
  const bool hex = text_.starts_with("0x");
  const char* const end = text_.data() + text_.size();
  std::uint64_t value = 0;
  const auto result = std::from_chars(text_.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10);
  if (result.ec != std::errc()) return {};
  return {value, {result.ptr, end}};
}

void OptionValue::reject(const std::string& wanted) const {
  throw_error(Errc::invalid_option,
              text_.empty() ? fmt::format("option '{}' needs a value: {}", name_, wanted)
                            : fmt::format("{}={} is not valid; use {}", name_, text_, wanted));
}

void for_each_option(
    std::string_view list,
    const std::function<void(std::string_view, std::optional<std::string_view>)>& visit) {
  while (!list.empty()) {
    const std::string_view item = first_item(list);
    list.remove_prefix(std::min(item.size() + 1, list.size()));
    const std::size_t equals = item.find('=');
    const std::string_view name = io::trimmed(item.substr(0, equals));
    if (equals != std::string_view::npos) {
      visit(name, io::trimmed(item.substr(equals + 1)));
    } else if (!name.empty()) {
      visit(name, std::nullopt);
    }
  }
}

void reject_unknown_option(std::string_view name, const std::vector<std::string_view>& names,
                           std::vector<std::string_view> rare_names) {
  rare_names.insert(rare_names.begin(), names.begin(), names.end());
  const std::string_view guess = io::nearest(io::lower_case(name), rare_names);
  throw_error(Errc::invalid_option,
              guess.empty()
                  ? fmt::format("unknown option '{}'; use one of: {}", name, fmt::join(names, ", "))
                  : fmt::format("unknown option '{}'; did you mean '{}'?", name, guess));
}

}  // namespace keyhole::transport
