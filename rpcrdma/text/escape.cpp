#include "keyhole/rpcrdma/text/escape.hpp"

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

namespace keyhole::io {

std::string printable(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  std::string text;
  while (!bytes.empty()) {
    const char* next = bytes.data();
    const utf::code_point point = utf::utf_traits<char>::decode(next, next + bytes.size());
    const bool control = point < 0x20 || (point >= 0x7F && point < 0xA0);
    if (control || point == utf::illegal || point == utf::incomplete) {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
      next = bytes.data() + 1;
    } else {
      text += bytes.substr(0, static_cast<std::size_t>(next - bytes.data()));
    }
    bytes.remove_prefix(static_cast<std::size_t>(next - bytes.data()));
  }
  return text;
}

std::string percent_encoded(std::string_view bytes) {
  std::string text;
  for (const char letter : bytes) {
    const bool plain =
        (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
        std::string_view("0123456789/._-~:[]").find(letter) != std::string_view::npos;
    text +=
        plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return text;
}

}  // namespace keyhole::io
