#pragma once

#include <string>
#include <string_view>
#include <system_error>

/// An error's message names the cause, and may then give a remedy after a semicolon.
namespace keyhole {

inline std::string without_remedy(std::error_code error) {
  const std::string message = error.message();
  return message.substr(0, message.find(';'));
}

/// `remedy` may be empty.
inline std::string with_remedy(std::string cause, std::string_view remedy) {
  if (!remedy.empty()) cause.append("; ").append(remedy);
  return cause;
}

}  // namespace keyhole
