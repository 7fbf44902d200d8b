#pragma once

#include <system_error>

namespace keyhole {

/// A failure on this machine, where any other std::system_error is about the server's side.
class LocalError : public std::system_error {
 public:
  using std::system_error::system_error;
};

}  // namespace keyhole
