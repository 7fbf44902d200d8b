#pragma once

#include <sys/stat.h>

#include "keyhole/rpcrdma/nfs3/types.hpp"

/// What the client knows of files, whichever protocol told it. The installed API fixes these as the
/// types of NFSv3, so a backend for another version converts to them.
namespace keyhole {

using FileAttributes = nfs3::Attributes;
using FileHandle = nfs3::FileHandle;
using FileTime = nfs3::Time;
using FileType = nfs3::FileType;
using NewAttributes = nfs3::NewAttributes;
using NewNode = nfs3::NewNode;
using NewTime = nfs3::NewTime;
/// A server's reason for refusing a call. An error compares equal to the one of the same meaning.
using ServerStatus = nfs3::Status;
using WriteVerifier = nfs3::Verifier;
namespace right = nfs3::right;

}  // namespace keyhole

namespace keyhole::client {

/// The type and the permissions, as in st_mode.
inline mode_t mode_of(const FileAttributes& attributes) noexcept {
  const mode_t permissions = attributes.mode & ALLPERMS;
  switch (attributes.type) {
    using enum FileType;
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
