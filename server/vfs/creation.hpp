#pragma once

#include "keyhole/server/vfs/attributes.hpp"

/// Making files. Each is durable when its function returns, and one that fails leaves nothing.
namespace keyhole::server {

/// An entry that is to be made. `wcc` is its directory's.
struct NewEntry {
  const FileKey& directory;
  std::string_view name;
  AttributeUpdate attributes;
  Wcc& wcc;
};

/// What to do if the name is taken by a regular file.
enum class IfTaken : std::uint8_t {
  fail,
  reuse,
  /// Reuse it only if it is empty and its times hold the client's create verifier.
  reuse_if_marked
};

/// An exclusive create keeps its verifier in the file's times, until the client sets those.
AttributeUpdate marked_with(const std::array<std::byte, 8>& verifier, AttributeUpdate others = {});

Node create_file(FsContext context, const NewEntry& entry, IfTaken if_taken);
Node create_directory(FsContext context, const NewEntry& entry);
Node create_symlink(FsContext context, const NewEntry& entry, std::string_view target);
/// `type` is as in st_mode.
Node create_special(FsContext context, const NewEntry& entry, mode_t type,
                    std::uint32_t device_major, std::uint32_t device_minor);

}  // namespace keyhole::server
