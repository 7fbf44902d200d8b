#pragma once

#include <vector>

#include "keyhole/rpcrdma/nfs3/wire/procedures.hpp"

/// MOUNT version 3 (RFC 1813 appendix I).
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

}  // namespace keyhole::nfs3::mount
