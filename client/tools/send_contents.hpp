#pragma once

#include <sys/stat.h>

#include "keyhole/client/tools/copy_context.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::tools {

struct Source {
  io::FileDescriptor descriptor;
  struct stat status{};
};

/// Returns the size, once all of it is stable. What a restart of the server loses is sent again.
/// It fails if a regular file changes meanwhile.
io::Task<std::uint64_t> send_contents(CopyContext& context, const Source& source,
                                      const File& target);

}  // namespace keyhole::tools
