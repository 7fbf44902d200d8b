#pragma once

#include <vector>

#include "keyhole/rpcrdma/nfs3/procedures.hpp"

/// MOUNT version 3 (RFC 1813 appendix I), and the one call to rpcbind that finds it.
namespace keyhole::nfs3::mount {

inline constexpr std::uint32_t program = 100005;
inline constexpr std::uint32_t version = 3;
inline constexpr std::size_t max_path = 1024;

struct Null {
  static constexpr rpc::Procedure procedure{program, version, 0};
};

struct Mount {
  static constexpr rpc::Procedure procedure{program, version, 1};

  struct Arguments {
    std::string_view path;
  };
  struct Success {
    FileHandle root;
    std::vector<rpc::AuthFlavor> flavors;
  };
  using Failure = Nothing;
};

/// Its results are a list of clients, each with a path, in the manner of ListExports.
struct ListMounts {
  static constexpr rpc::Procedure procedure{program, version, 2};
};

/// Its argument is the path.
struct Unmount {
  static constexpr rpc::Procedure procedure{program, version, 3};
};

struct UnmountAll {
  static constexpr rpc::Procedure procedure{program, version, 4};
};

/// Its results are a list of paths, each with a list of clients. Every item of either follows a
/// true, and each list ends with a false.
struct ListExports {
  static constexpr rpc::Procedure procedure{program, version, 5};
};

/// Portmapper version 2's GETPORT (RFC 1833). Its result is the port, or 0.
struct FindPort {
  static constexpr std::uint16_t rpcbind_port = 111;
  static constexpr rpc::Procedure procedure{100000, 2, 3};

  struct Arguments {
    std::uint32_t program = mount::program;
    std::uint32_t version = mount::version;
    std::uint32_t protocol = 6;  // TCP
    std::uint32_t unused_port = 0;
  };
};

}  // namespace keyhole::nfs3::mount
