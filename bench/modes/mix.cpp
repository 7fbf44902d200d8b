#include "keyhole/bench/modes/mix.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/text/option_value.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::bench {
namespace {

[[noreturn]] void reject_mix(std::string_view problem) {
  throw_error(Errc::invalid_option, fmt::format("--mix: {}", problem));
}

std::size_t parse_size(std::string_view text) {
  try {
    return transport::OptionValue("size", text).size(Mix::smallest_size, Mix::largest_size);
  } catch (const std::system_error&) {
    reject_mix(fmt::format("'{}' is not a size from 512 to 1M", text));
  }
}

Mix::Part parse_part(std::string_view text) {
  using transport::OptionValue;
  const std::vector<std::string_view> fields = io::split(io::trimmed(text), ':');
  if (fields.size() != 2 && fields.size() != 3)
    reject_mix(
        fmt::format("'{}' is not SIZE:DIRECTION:WEIGHT, as in 4K:read:70,1M:write:30", text));
  return {
      parse_size(fields[0]),
      OptionValue("--mix: direction", fields[1]).one_of<bool>({{"read", false}, {"write", true}}),
      OptionValue("--mix: weight", fields.size() == 3 ? fields[2] : "1")
          .number(1U, Mix::largest_weight)};
}

std::string size_and_direction(const Mix::Part& part) {
  const char* direction = part.writes ? "write" : "read";
  if (part.size % MiB == 0) return fmt::format("{}M:{}", part.size / MiB, direction);
  if (part.size % KiB == 0) return fmt::format("{}K:{}", part.size / KiB, direction);
  return fmt::format("{}:{}", part.size, direction);
}

}  // namespace

Mix Mix::parse(std::string_view text) {
  Mix mix;
  for (const std::string_view field : io::split(text, ',')) mix.parts_.push_back(parse_part(field));
  if (mix.parts_.empty() || mix.parts_.size() > most_parts)
    reject_mix(fmt::format("a mix has from 1 to {} parts", most_parts));
  return mix;
}

std::size_t Mix::largest() const noexcept { return std::ranges::max(parts_, {}, &Part::size).size; }

double Mix::mean_size() const noexcept {
  double mean = 0;
  for (const Part& part : parts_) mean += share_of(part) * static_cast<double>(part.size);
  return mean;
}

double Mix::share_of(const Part& part) const noexcept {
  return part.weight / static_cast<double>(total_weight());
}

const char* Mix::direction() const noexcept {
  if (std::ranges::none_of(parts_, &Part::writes)) return "read";
  return std::ranges::all_of(parts_, &Part::writes) ? "write" : "mixed";
}

// The multiples of the golden ratio, modulo 1, cover the range from 0 to 1 evenly.
const Mix::Part& Mix::part_for(std::uint32_t number) const noexcept {
  const std::uint32_t fraction = number * 0x9E3779B9U;
  std::uint64_t ticket = (fraction * total_weight()) >> 32U;
  auto part = parts_.begin();
  for (; ticket >= part->weight; ++part) ticket -= part->weight;
  return *part;
}

std::uint64_t Mix::total_weight() const noexcept {
  std::uint64_t total = 0;
  for (const Part& part : parts_) total += part.weight;
  return total;
}

std::string to_string(const Mix& mix) {
  std::string text;
  for (const Mix::Part& part : mix.parts())
    text += fmt::format("{}{}:{}", text.empty() ? "" : ",", size_and_direction(part), part.weight);
  return text;
}

}  // namespace keyhole::bench
