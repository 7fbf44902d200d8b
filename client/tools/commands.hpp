#pragma once

#include <stdexcept>
#include <string>

/// The commands of `keyhole`. Each returns its exit status, or throws.
namespace keyhole::tools {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What every command takes.
struct Flags {
  std::string options;  ///< from -o
  bool json = false;
  bool stats = false;
};

int copy(const Flags& flags, const std::string& source, const std::string& target, bool recursive);
int list(const Flags& flags, const std::string& url, bool long_format);
int cat(const Flags& flags, const std::string& url);
int ping(const Flags& flags, const std::string& url, unsigned count);
/// `url` may be empty.
int doctor(const Flags& flags, const std::string& url);

}  // namespace keyhole::tools
