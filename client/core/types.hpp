#pragma once

#include <sys/stat.h>

#include "keyhole/rpcrdma/nfs3/types.hpp"

namespace keyhole::client {

/// The type and the permissions, as in st_mode.
inline mode_t mode_of(const nfs3::Attributes& attributes) noexcept {
  const mode_t permissions = attributes.mode & ALLPERMS;
  switch (attributes.type) {
    using enum nfs3::FileType;
    case directory: return S_IFDIR | permissions;
    case block_device: return S_IFBLK | permissions;
    case character_device: return S_IFCHR | permissions;
    case symbolic_link: return S_IFLNK | permissions;
    case socket: return S_IFSOCK | permissions;
    case fifo: return S_IFIFO | permissions;
    default: return S_IFREG | permissions;
  }
}

}  // namespace keyhole::client
