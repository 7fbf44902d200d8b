#include "keyhole/bench/prose.hpp"

#include <cmath>

#include <fmt/format.h>

#include "keyhole/rpcrdma/text/escape.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::bench {

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string percent(double fraction) { return fmt::format("{}%", std::lround(100 * fraction)); }

std::string change_text(double ratio) { return fmt::format("{:+.0f}%", 100 * (ratio - 1)); }

std::string wrapped(const std::vector<std::string>& sentences) {
  constexpr std::size_t width = 100;
  std::string text;
  for (const std::string& sentence : sentences) {
    const std::string safe = io::printable(sentence);
    std::string line;
    for (const std::string_view word : io::split(safe, ' ')) {
      if (!line.empty() && line.size() + 1 + word.size() > width) {
        text += line + "\n";
        line = " ";
      }
      line.append(line.empty() ? "" : " ").append(word);
    }
    text += line + "\n";
  }
  return text;
}

}  // namespace keyhole::bench
