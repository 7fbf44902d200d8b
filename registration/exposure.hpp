#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#pragma GCC visibility push(default)

namespace keyhole {

/// How far a strategy trusts the server. Higher is safer.
enum class Safety : std::uint8_t {
  none,
  lazy,    ///< only staging memory, or the I/O's own pages for a bounded time
  strict,  ///< the exact bytes of one call, in one direction, until it completes
};

/// What a peer that holds a call's rkey can do with it, on one device.
struct Exposure {
  enum class Reach : std::uint8_t {
    exact_bytes,
    whole_pages,
    staging,        ///< a copy of the data, beside copies of other calls' data
    parent_region,  ///< the whole pool, or the whole registered range, that holds the I/O
    known_memory,   ///< the pool and every registered range
    address_space,
  };

  enum class Until : std::uint8_t {
    completion,
    just_after_completion,  ///< the revocation is posted, but not awaited
    watermark_or_timer,     ///< at most `linger` after completion
    disconnect,
  };

  enum class Scope : std::uint8_t {
    connection,  ///< the rkey works on one QP only
    domain,      ///< the rkey would work on any QP in the protection domain
  };

  Reach reach = Reach::exact_bytes;
  bool both_directions = false;
  Until until = Until::completion;
  std::chrono::milliseconds linger{0};
  Scope scope = Scope::domain;

  Safety safety() const noexcept;

  friend bool operator==(const Exposure&, const Exposure&) = default;
};

const char* to_string(Safety safety) noexcept;
const char* to_string(Exposure::Reach reach) noexcept;
const char* to_string(Exposure::Until until) noexcept;
const char* to_string(Exposure::Scope scope) noexcept;

/// For people: "exact bytes, one direction, until completion".
std::string describe(const Exposure& exposure);

}  // namespace keyhole

#pragma GCC visibility pop
