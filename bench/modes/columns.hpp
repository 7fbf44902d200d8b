#pragma once

#include <span>
#include <string>

#include "keyhole/bench/modes/result.hpp"

/// The columns of the results, for the text table and the HTML page.
namespace keyhole::bench {

struct Column {
  const char* heading;
  const char* meaning;
  std::string (*text)(const Workload&, const Result&);
};

std::span<const Column> columns();
/// IOPS, their spread, and MB/s.
std::span<const Column> speed_columns();

std::string bandwidth_text(const Workload& workload, const Result& result);
/// "strict", "lazy" or "none"; empty for the baselines "inline" and "tcp".
std::string safety_of(const Result& result);
std::string mechanism_of(const Result& result);
/// What `auto` used most; empty for the others.
std::string choice_of(const Result& result);
std::string excess_text(const Result& result);
std::string linger_text(const Result& result);

/// For text within HTML or SVG.
std::string escaped(std::string_view text);

/// The first result of each contender.
std::vector<const Result*> one_of_each(const Report& report);

}  // namespace keyhole::bench
