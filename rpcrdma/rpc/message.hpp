#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <system_error>
#include <vector>

#include "keyhole/rpcrdma/rpc/xdr.hpp"

#pragma GCC visibility push(default)

/// The headers of ONC RPC messages (RFC 5531).
namespace keyhole::rpc {

enum class Xid : std::uint32_t {};

struct Procedure {
  std::uint32_t program = 0;
  std::uint32_t version = 0;
  std::uint32_t number = 0;
};

enum class AuthFlavor : std::uint32_t { none = 0, sys = 1 };

/// Who a caller says it is, under AUTH_SYS.
struct Identity {
  static constexpr std::size_t max_groups = 16;

  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::uint32_t group_count = 0;
  std::array<std::uint32_t, max_groups> group_slots{};

  /// The effective user and groups of this process, as far as they fit.
  static Identity of_this_process();

  std::span<const std::uint32_t> groups() const noexcept {
    return std::span(group_slots).first(std::min<std::size_t>(group_count, max_groups));
  }

  friend bool operator==(const Identity&, const Identity&) = default;
};

/// A credential and its verifier, encoded once for many calls.
class Credential {
 public:
  /// AUTH_NONE.
  Credential();
  /// AUTH_SYS.
  Credential(const Identity& identity, std::string_view machine_name);

  /// Any other flavor that is the same for every call, from the XDR of credential and verifier.
  explicit Credential(xdr::Bytes encoded) : encoded_(encoded.begin(), encoded.end()) {}

  xdr::Bytes encoded() const noexcept { return encoded_; }

 private:
  std::vector<std::byte> encoded_;
};

/// Why a server did not run a call. An error condition, like Errc.
enum class Rejection : std::uint8_t {
  program_unavailable = 1,
  program_mismatch = 2,
  procedure_unavailable = 3,
  garbage_arguments = 4,
  system_error = 5,
  rpc_mismatch,
  bad_credential,
};

std::error_condition make_error_condition(Rejection rejection) noexcept;

struct CallHeader {
  Xid xid{};
  Procedure procedure;
  AuthFlavor flavor = AuthFlavor::none;
  Identity identity;  ///< if the flavor is sys
};

struct VersionRange {
  std::uint32_t lowest = 0;
  std::uint32_t highest = 0;
};

/// What else a server said as it rejected a call.
struct RejectionDetail {
  VersionRange versions;          ///< that it offers, after a mismatch
  std::uint32_t auth_status = 0;  ///< RFC 5531's auth_stat, after a bad credential
};

}  // namespace keyhole::rpc

template <>
struct std::is_error_condition_enum<keyhole::rpc::Rejection> : std::true_type {};

#pragma GCC visibility pop
