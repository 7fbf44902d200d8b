#pragma once

#include <string>

#include "keyhole/client/connections.hpp"
#include "keyhole/client/file.hpp"
#include "keyhole/rpcrdma/nfs3/types.hpp"

namespace keyhole::client {

struct MountedExport {
  std::string path;
  nfs3::FileHandle root;
};

/// Mounts the export that holds the URL's path. It finds MOUNT at `mountport`, else on the NFS
/// connection, else through rpcbind.
io::Task<MountedExport> mount_export(Connections& connections, const Url& url);

io::Task<std::vector<ExportEntry>> list_exports(Connections& connections, const Url& url);

/// Whether `path` is `folder` or lies below it. Both are absolute and normalised.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace keyhole::client
