#pragma once

#include <sys/statvfs.h>

#include <functional>

#include "keyhole/server/vfs/credentials.hpp"
#include "keyhole/server/vfs/volume.hpp"

namespace keyhole::server {

/// The attributes to set. Those left out stay as they are.
struct AttributeUpdate {
  std::optional<std::uint32_t> mode;
  std::optional<std::uint32_t> uid;
  std::optional<std::uint32_t> gid;
  std::optional<std::uint64_t> size;
  /// As for utimensat().
  timespec accessed{0, UTIME_OMIT};
  timespec modified{0, UTIME_OMIT};
};

void require_valid(const AttributeUpdate& update);
/// Sets them as the caller, without syncing.
void apply_attributes(FsContext context, const Node& node, const AttributeUpdate& update);

/// The guard of SETATTR: whether a file is still as its client last saw it. May be null.
using Guard = std::function<bool(const struct stat&)>;
/// Sets them durably, if the guard holds.
void set_attributes(FsContext context, const FileKey& file, const AttributeUpdate& update,
                    Guard guard, Wcc& wcc);

/// Of R_OK, W_OK and X_OK, what the caller has. For a directory W_OK means changing its entries.
int rights_over(FsContext context, const Node& node);

struct statvfs usage_of(const Node& node);
/// Nothing, if there is no limit.
std::optional<std::uint32_t> max_links_of(const Node& node) noexcept;

}  // namespace keyhole::server
