#include "keyhole/server/exports/words.hpp"

#include <algorithm>
#include <charconv>

namespace keyhole::server::exports {
namespace {

constexpr std::string_view blanks = " \t\f\v";
constexpr std::string_view line_ends = "\r\n";

bool starts_with_one_of(std::string_view text, std::string_view letters) {
  return !text.empty() && letters.find(text.front()) != std::string_view::npos;
}

}  // namespace

WordReader::WordReader(std::string_view text, std::size_t& line) : rest_(text), line_(line) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
  if (rest_.find('\0') != std::string_view::npos)
    reject("the file holds NUL bytes; save it as UTF-8");
}

std::optional<std::vector<Word>> WordReader::next_entry() {
  std::vector<Word> words;
  while (!rest_.empty()) {
    if (take_line_end()) {
      if (!words.empty()) break;
    } else if (starts_with_one_of(rest_, blanks)) {
      rest_.remove_prefix(1);
    } else if (rest_.starts_with('#')) {
      rest_.remove_prefix(std::min(rest_.find_first_of(line_ends), rest_.size()));
    } else if (!take_continuation()) {
      words.push_back(take_word());
    }
  }
  return words.empty() ? std::nullopt : std::optional(std::move(words));
}

bool WordReader::take_line_end() {
  if (!starts_with_one_of(rest_, line_ends)) return false;
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  ++next_line_;
  return true;
}

// Blanks after the backslash cannot be seen, so they do not count.
bool WordReader::take_continuation() {
  if (!rest_.starts_with('\\')) return false;
  const std::string_view after =
      rest_.substr(std::min(rest_.find_first_not_of(blanks, 1), rest_.size()));
  if (!after.empty() && !starts_with_one_of(after, line_ends)) return false;
  rest_ = after;
  take_line_end();
  return true;
}

Word WordReader::take_word() {
  Word word{.line = line_ = next_line_};
  char closer = 0;  // of the quotes or the brackets that are open
  while (!rest_.empty() && !starts_with_one_of(rest_, line_ends)) {
    const char next = rest_.front();
    if (closer != '"' && (take_continuation() || starts_with_one_of(rest_, blanks))) {
      if (closer == 0) break;
      if (next != '\\') rest_.remove_prefix(1);
    } else if (next == '"') {
      closer = closer == '"' ? 0 : '"';
      rest_.remove_prefix(1);
    } else if (next == '#' && closer == 0 && word.text.ends_with(')')) {
      break;
    } else {
      if (closer == 0 && next == '(' && !word.text.starts_with('/')) closer = ')';
      if (closer == next) closer = 0;
      word.text += take_letter();
    }
  }
  if (closer != 0)
    reject(closer == '"' ? "a quotation mark is not closed" : "a bracket is not closed");
  return word;
}

// A backslash and three octal digits stand for any byte.
char WordReader::take_letter() {
  const std::string_view digits = rest_.substr(1, 3);
  const char* const end = digits.data() + digits.size();
  unsigned char code = 0;
  const auto parsed = std::from_chars(digits.begin(), end, code, 8);
  const bool escaped =
      rest_.starts_with('\\') && digits.size() == 3 && parsed.ptr == end && code != 0;
  const char letter = escaped ? static_cast<char>(code) : rest_.front();
  rest_.remove_prefix(escaped ? 4 : 1);
  return letter;
}

}  // namespace keyhole::server::exports
