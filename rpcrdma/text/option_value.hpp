#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "keyhole/registration/capabilities.hpp"
#include "keyhole/registration/clock.hpp"
#include "keyhole/rpcrdma/fabric/kind.hpp"

namespace keyhole::transport {

/// One option's value, and parsers for it. Each throws an error that says which values are valid.
class OptionValue {
 public:
  OptionValue(std::string_view name, std::optional<std::string_view> text);

  std::string_view name() const noexcept { return name_; }
  const std::string& text() const {
    if (text_.empty()) reject("a value");
    return text_;
  }

  template <class T>
  T one_of(std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::vector<std::string_view> names;
    for (const auto& [word, meaning] : choices) {
      if (word == text_) return meaning;
      names.push_back(word);
    }
    reject(fmt::format("one of: {}", fmt::join(names, ", ")));
  }

  template <class T>
  T number(T least = 0, T most = std::numeric_limits<T>::max()) const {
    const auto [value, suffix] = leading_number();
    if (!value || !suffix.empty() || *value < least || *value > most) {
      reject(fmt::format("a number from {} to {}", least, most));
    }
    return static_cast<T>(*value);
  }

  /// Any number will do, and the nearest within these bounds is taken.
  std::uint32_t clamped(std::uint32_t least, std::uint32_t most) const {
    return std::clamp(number<std::uint32_t>(), least, most);
  }

  bool flag() const;
  /// Whether the value is `word`, or a colon-separated list that contains it.
  bool lists(std::string_view word) const;
  std::size_t size(std::size_t least, std::size_t most) const;
  std::string strategy() const;
  /// Nothing means "auto".
  std::optional<fabric::Kind> fabric() const;
  Pinning pinning() const;
  Duration polling_time() const;
  /// For an option that supports only one value: throws, giving `why`, unless the value is `only`.
  void require(std::string_view only, std::string_view why) const;

 private:
  std::pair<std::optional<std::uint64_t>, std::string_view> leading_number() const;
  [[noreturn]] void reject(const std::string& wanted) const;

  std::string_view name_;
  bool given_;
  std::string text_;
};

/// Takes a list as `mount -o` does: "name=value,flag". A comma between double quotes is part of
/// its value, and so are the quotes.
void for_each_option(
    std::string_view list,
    const std::function<void(std::string_view, std::optional<std::string_view>)>& visit);

/// Suggests the nearest of `names` and `rare_names`, or else lists the former.
[[noreturn]] void reject_unknown_option(std::string_view name,
                                        const std::vector<std::string_view>& names,
                                        std::vector<std::string_view> rare_names = {});

/// A line of a table of options.
template <class Target>
struct Option {
  std::string_view name;
  void (*apply)(Target&, const OptionValue&);
};

/// Returns false if the table has no line for `name`, which is in lower case.
template <class Target, std::size_t lines>
bool apply_option(const std::array<Option<Target>, lines>& table, Target& target,
                  std::string_view name, std::optional<std::string_view> value) {
  const auto line = std::ranges::find(table, name, &Option<Target>::name);
  if (line == table.end()) return false;
  line->apply(target, OptionValue(line->name, value));
  return true;
}

template <class Target, std::size_t lines>
std::vector<std::string_view> names_in(const std::array<Option<Target>, lines>& table) {
  std::vector<std::string_view> names(lines);
  std::ranges::transform(table, names.begin(), &Option<Target>::name);
  return names;
}

}  // namespace keyhole::transport
