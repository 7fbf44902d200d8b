#pragma once

#include <optional>
#include <string>
#include <vector>

#include "keyhole/bench/modes/workload.hpp"
#include "keyhole/bench/site.hpp"

/// The commands of `keyhole-bench`. Each returns its exit status, or throws.
namespace keyhole::bench {

struct CommonFlags {
  std::optional<fabric::Kind> fabric;
  std::string address;
  std::vector<std::string> strategies;  ///< none means all
  bool json = false;
};

struct ModesFlags {
  std::string url;
  std::string options;
  std::uint16_t tcp_port = 0;
  Selection selection;
  std::optional<unsigned> repetitions;  ///< nothing means until the verdict is clear
  std::optional<unsigned> seconds;      ///< the limit for that
  unsigned threshold_percent = 5;
  unsigned milliseconds = 15;
  bool details = false;
  bool csv = false;
  std::string html;
  std::string svg;
};

int audit_command(const CommonFlags& flags);
int modes_command(const CommonFlags& common, const ModesFlags& flags);

}  // namespace keyhole::bench
