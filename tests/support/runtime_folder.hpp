#pragma once

#include <cstdlib>

#include "support/data.hpp"
#include "support/matrix.hpp"

namespace keyhole::test {

/// An empty XDG_RUNTIME_DIR, for as long as it lives. No other thread may be running.
class RuntimeFolder : public TemporaryFolder {
 public:
  // NOLINTBEGIN(*-mt-unsafe)
  RuntimeFolder() { ::setenv(name, path().c_str(), 1); }
  ~RuntimeFolder() { previous_ ? ::setenv(name, previous_->c_str(), 1) : ::unsetenv(name); }
  // NOLINTEND(*-mt-unsafe)

 private:
  static constexpr const char* name = "XDG_RUNTIME_DIR";
  std::optional<std::string> previous_ = environment(name);
};

}  // namespace keyhole::test
