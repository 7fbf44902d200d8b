#pragma once

#include <algorithm>

#include "interop/random_operations.hpp"

namespace keyhole::test {

// Three differences would change the trees, so the test keeps clear of them:
// - Linux makes a link or a special file that is given a size, and then fails or drops the other
//   attributes. We ignore the size, as both do for a directory.
// - When a user truncates a set-ID file, Linux leaves it to the client to clear those bits. We do
// it.
// - Linux's server ignores fs.protected_hardlinks. Ours is bound by it.

/// Where our status is not that of Linux's server. In none of these does either change anything.
struct Difference {
  std::string_view procedures;
  std::optional<Oddity> oddity;  ///< of the call
  std::string_view ours;
  std::string_view theirs;  ///< empty for any failure
  std::string_view reason;
};

inline constexpr auto accepted_differences = std::to_array<Difference>({
    {"LOOKUP CREATE MKDIR SYMLINK MKNOD REMOVE RMDIR RENAME LINK", Oddity::illegal_name, "",
     "GARBAGE_ARGS",
     "Linux cannot decode an empty name, one with a slash, or one that is too long. RFC 1813 has "
     "ACCES (section 3.2) "
     "and NAMETOOLONG for them, and we report whatever else is wrong first."},
    {"REMOVE RMDIR RENAME", Oddity::dot_name, "INVAL", "",
     "RFC 1813 has INVAL for \".\" and \"..\" in RMDIR and RENAME. Linux says ACCES or PERM."},
    {"READLINK", std::nullopt, "INVAL", "ISDIR",
     "RFC 1813 has INVAL for whatever is not a link, and no ISDIR here."},
    {"CREATE", Oddity::unchecked, "EXIST", "OK",
     "Where the name is taken by something other than a file, Linux gives its handle as though it "
     "had been made."},
});

inline bool is_accepted(const Answer& our, const Answer& their) {
  const auto matches = [](std::string_view wanted, const std::string& status) {
    return wanted.empty() ? status != "OK" : wanted == status;
  };
  return std::ranges::any_of(accepted_differences, [&](const Difference& known) {
    return known.procedures.find(our.procedure) != std::string_view::npos &&
           (!known.oddity || our.oddities.contains(*known.oddity)) &&
           matches(known.ours, our.status) && matches(known.theirs, their.status);
  });
}

}  // namespace keyhole::test
