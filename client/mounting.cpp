#include "keyhole/client/mounting.hpp"

#include <fmt/format.h>

#include "keyhole/client/remote_call.hpp"
#include "keyhole/rpcrdma/io/text.hpp"
#include "keyhole/rpcrdma/nfs3/mount.hpp"

namespace keyhole::client {
namespace {

namespace mount = nfs3::mount;

constexpr std::size_t max_export_list = 256 * KiB;
constexpr std::size_t exports_to_name = 5;

io::Task<bool> serves_mount(rpc::Client& client) {
  RemoteCall null(client, mount::Null::procedure);
  try {
    co_await null.perform();
  } catch (const std::system_error& failure) {
    if (failure.code() != rpc::Rejection::program_unavailable) throw;
    co_return false;
  }
  co_return true;
}

io::Task<std::uint16_t> ask_rpcbind(Connections& connections) {
  rpc::Client& rpcbind = connections.tcp(mount::FindPort::rpcbind_port);
  std::uint32_t port = 0;
  RemoteCall query(rpcbind, mount::FindPort::procedure, mount::FindPort::Arguments{});
  query.decoder = [&port](rpc::Reply& reply) { port = reply.results().u32(); };
  std::error_code error = errno_error(ENOENT);
  try {
    co_await query.perform();
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::operation_canceled) throw;
    error = failure.code();
  }
  rpcbind.hang_up();
  if (port == 0 || port > UINT16_MAX) {
    throw_if(explain(error,
                     "the server has MOUNT neither on its NFS port nor in rpcbind; give its port "
                     "with mountport="));
  }
  co_return static_cast<std::uint16_t>(port);
}

io::Task<rpc::Client*> find_mount_service(Connections& connections, const Url& url) {
  if (url.options.mount_port) co_return &connections.tcp(*url.options.mount_port);
  const bool beside_nfs = co_await serves_mount(connections.nfs());
  if (beside_nfs) co_return &connections.nfs();
  const std::uint16_t port = co_await ask_rpcbind(connections);
  co_return &connections.tcp(port);
}

io::Task<std::vector<ExportEntry>> ask_for_exports(rpc::Client& client) {
  std::vector<ExportEntry> exports;
  RemoteCall list(client, mount::ListExports::procedure);
  list.max_results = max_export_list;
  list.decoder = [&exports](rpc::Reply& reply) {
    xdr::Reader& in = reply.results();
    while (in.boolean()) {
      const auto path = xdr::decode<std::string_view>(in);
      exports.push_back({fmt::format("/{}", fmt::join(io::split(path, '/'), "/"))});
      while (in.boolean()) exports.back().clients.emplace_back(xdr::decode<std::string_view>(in));
    }
  };
  co_await list.perform();
  co_return exports;
}

// The exports that hold the path, innermost first. If it lists none, the server may still accept
// the path itself, or a folder above it.
std::vector<std::string> candidates_for(std::string path, const std::vector<std::string>& exports) {
  std::vector<std::string> all{path};
  while (path != "/") {
    path.resize(std::max<std::size_t>(path.rfind('/'), 1));
    all.push_back(path);
  }
  std::erase_if(all, [](const std::string& folder) { return folder.size() > mount::max_path; });
  std::vector<std::string> listed = all;
  std::erase_if(listed, [&](const std::string& folder) {
    return std::ranges::find(exports, folder) == exports.end();
  });
  return listed.empty() ? all : listed;
}

std::error_code not_mountable(const Url& url, std::span<const std::string> exports,
                              std::error_code cause) {
  const auto holds_path = [&](const std::string& folder) { return is_within(url.path, folder); };
  if (std::ranges::any_of(exports, holds_path)) {
    return explain(cause, fmt::format("{} refuses to mount {}: {}; check that its export allows "
                                      "this client's address",
                                      url.host, url.path, cause.message()));
  }
  if (exports.empty()) {
    return explain(cause,
                   fmt::format("{} exports nothing to this client; check its exports", url.host));
  }
  return explain(
      cause, fmt::format("{} does not export {}; use a path under: {}{}", url.host, url.path,
                         fmt::join(exports.first(std::min(exports.size(), exports_to_name)), ", "),
                         exports.size() > exports_to_name ? ", ..." : ""));
}

io::Task<MountedExport> mount_through(rpc::Client& client, const Url& url) {
  const std::vector<ExportEntry> entries = co_await ask_for_exports(client);
  std::vector<std::string> exports;
  std::ranges::transform(entries, std::back_inserter(exports), &ExportEntry::path);
  const std::vector<std::string> candidates = candidates_for(url.path, exports);
  std::error_code first_refusal;
  for (const std::string& path : candidates) {
    mount::Mount::Success mounted;
    std::error_code refusal;
    RemoteCall request(client, mount::Mount::procedure, mount::Mount::Arguments{path});
    request.decoder = [&](rpc::Reply& reply) {
      refusal = decode_results<mount::Mount>(reply.results(), mounted);
    };
    co_await request.perform();
    if (!refusal) co_return MountedExport{path, mounted.root};
    if (!first_refusal) first_refusal = refusal;
  }
  throw std::system_error(not_mountable(url, exports, first_refusal));
}

}  // namespace

io::Task<MountedExport> mount_export(Connections& connections, const Url& url) {
  rpc::Client* client = co_await find_mount_service(connections, url);
  MountedExport mounted = co_await mount_through(*client, url);
  if (client != &connections.nfs()) client->hang_up();
  co_return mounted;
}

io::Task<std::vector<ExportEntry>> list_exports(Connections& connections, const Url& url) {
  rpc::Client* client = co_await find_mount_service(connections, url);
  co_return co_await ask_for_exports(*client);
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (folder == "/" || path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace keyhole::client
