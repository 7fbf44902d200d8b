#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keyhole::io {

/// Leaves out empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

/// "a", "a and b", "a, b and c".
std::string listed(const std::vector<std::string>& items);

/// Whether `name` is a single path component.
inline bool is_one_name(std::string_view name) {
  return !name.empty() && name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

/// The candidate that `word` is most likely a misspelling of; empty if none is close.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace keyhole::io
