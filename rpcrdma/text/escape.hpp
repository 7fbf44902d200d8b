#pragma once

#include <string>
#include <string_view>

namespace keyhole::io {

/// Escapes control characters and invalid UTF-8, so that a name cannot drive a terminal.
std::string printable(std::string_view bytes);

/// Escapes all that is special in a URL or between single quotes, but not what joins its parts.
std::string percent_encoded(std::string_view bytes);

}  // namespace keyhole::io
