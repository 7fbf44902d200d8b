#pragma once

#include <string>

#include "keyhole/client/net/connections.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/nfs3/types.hpp"

namespace keyhole::client {

struct MountedExport {
  std::string path;
  nfs3::FileHandle root;
};

/// Mounts the export that holds the URL's path. It finds MOUNT at `mountport`, else on the NFS
/// connection, else through rpcbind.
io::Task<MountedExport> mount_export(Connections& connections, const Url& url, MountRecord record);
/// Sends UMNT, which is only advice, and so throws nothing if the server refuses it.
io::Task<> unmount_export(Connections& connections, const Url& url, std::string path);

io::Task<std::vector<ExportEntry>> list_exports(Connections& connections, const Url& url);

/// Adds advice to an error by which the server refused `client`. Any other error stays as it is.
std::error_code with_refusal_remedy(std::error_code error, const rpc::Client& client,
                                    const Url& url);

}  // namespace keyhole::client
