#include "keyhole/rpcrdma/diagnostics/redaction.hpp"

#include <strings.h>

#include <algorithm>
#include <cctype>

namespace keyhole::diagnostics {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";

constexpr std::size_t shortest_ipv4 = 7;

bool is_word_character(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view(".:%-_").find(letter) != std::string_view::npos;
}

// Whether `test` holds for any longest run of the `alphabet`'s characters in `text`.
template <class Test>
bool any_run(std::string_view text, std::string_view alphabet, const Test& test) {
  for (std::size_t start = text.find_first_of(alphabet); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_not_of(alphabet, start);
    if (test(text.substr(start, end - start))) return true;
    start = text.find_first_of(alphabet, end);
  }
  return false;
}

bool holds_address(std::string_view word) {
  const auto dotted = [](std::string_view run) {
    return std::ranges::count(run, '.') >= 3 && run.size() >= shortest_ipv4;
  };
  return any_run(word, std::string(decimal_digits) + '.', dotted) ||
         std::ranges::count(word, ':') >= 2 || holds_hardware_address(word);
}

bool is_one_of(std::string_view word, std::span<const std::string> names) {
  const std::string host(word.substr(0, word.find(':')));  // without a port
  return std::ranges::any_of(names, [&](const std::string& name) {
    return !name.empty() && ::strcasecmp(name.c_str(), host.c_str()) == 0;
  });
}

}  // namespace

bool holds_hardware_address(std::string_view name) {
  constexpr std::size_t mac_digits = 12;
  return any_run(name, hex_digits, [](std::string_view run) { return run.size() >= mac_digits; });
}

std::string redact(std::string_view text, std::span<const std::string> names) {
  std::string result;
  while (!text.empty()) {
    std::string_view word(text.begin(), std::ranges::find_if_not(text, is_word_character));
    // A full stop or one colon at the end is punctuation, but an IPv6 prefix ends in two.
    if (word.ends_with('.') || (word.ends_with(':') && !word.ends_with("::")))
      word.remove_suffix(1);
    if (word.empty()) word = text.substr(0, 1);
    result += holds_address(word) || is_one_of(word, names) ? "<redacted>" : word;
    text.remove_prefix(word.size());
  }
  return result;
}

}  // namespace keyhole::diagnostics
