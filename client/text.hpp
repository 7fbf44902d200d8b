#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keyhole::client {

/// Leaves out empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

/// Whether it can name an entry of a directory.
inline bool is_one_name(std::string_view name) {
  return !name.empty() && name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

/// The candidate that `word` is most likely a misspelling of; empty if none is close.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates);

/// Escapes control characters and invalid UTF-8, so that a name cannot drive a terminal.
std::string printable(std::string_view bytes);

/// Escapes all that is special in a URL or between single quotes, but not what joins its parts.
std::string percent_encoded(std::string_view bytes);

}  // namespace keyhole::client
