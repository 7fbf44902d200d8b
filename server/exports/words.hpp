#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "keyhole/registration/error.hpp"

/// The tokenizer for exports(5) files.
namespace keyhole::server::exports {

[[noreturn]] inline void reject(const std::string& why) { throw_error(Errc::invalid_option, why); }

struct Word {
  std::string text;  ///< without quotes and escapes, and without spaces within brackets
  std::size_t line = 0;
};

/// Cuts the text into entries, leaving out comments and joining continued lines.
class WordReader {
 public:
  /// `line` is kept at the line that is being read, for the error message if the reader throws.
  WordReader(std::string_view text, std::size_t& line);

  /// The words of the next entry, of which there is at least one. Nothing at the end of the text.
  std::optional<std::vector<Word>> next_entry();

 private:
  bool take_line_end();
  bool take_continuation();
  Word take_word();
  char take_letter();

  std::string_view rest_;
  std::size_t next_line_ = 1;
  std::size_t& line_;
};

}  // namespace keyhole::server::exports
