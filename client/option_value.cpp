#include "keyhole/client/option_value.hpp"

#include <charconv>

#include "keyhole/client/text.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategy_registry.hpp"

namespace keyhole::client {

OptionValue::OptionValue(std::string_view name, std::optional<std::string_view> text)
    : name_(name), given_(text.has_value()), text_(lower_case(text.value_or(""))) {}

bool OptionValue::flag() const {
  if (!given_ || text_ == "on" || text_ == "yes" || text_ == "true" || text_ == "1") return true;
  if (text_ == "off" || text_ == "no" || text_ == "false" || text_ == "0") return false;
  reject("on or off");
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

}  // namespace keyhole::client
