#include "keyhole/client/nfs3/mounting.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "keyhole/client/core/names.hpp"
#include "keyhole/client/nfs3/calls.hpp"
#include "keyhole/rpcrdma/nfs3/wire/mount.hpp"
#include "keyhole/rpcrdma/text/remedy.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::client {
namespace {

namespace mount = nfs3::mount;

constexpr std::size_t max_export_list = 256 * KiB;
constexpr std::size_t exports_to_name = 5;

constexpr const char* address_remedy = "check that its export allows this client's address";

// Returns false if the NULL call fails with `absence`, and throws on any other failure.
io::Task<bool> serves_mount(rpc::Client& client, std::error_condition absence) {
  Nfs3Call null(client, mount::Null::procedure);
  try {
    co_await null.perform();
  } catch (const std::system_error& failure) {
    if (failure.code() != absence) throw;
    co_return false;
  }
  co_return true;
}

io::Task<rpc::Client*> find_mount_service(Connections& connections, const Url& url) {
  if (url.options.mount_port) {
    rpc::Client& named = connections.tcp(*url.options.mount_port);
    if (!url.options.mount_port_is_udp) co_return &named;
    // Linux's mountd has another port for TCP, unless it was given one for both.
    const bool also_tcp = co_await serves_mount(named, std::errc::connection_refused);
    if (also_tcp) co_return &named;
  }
  const bool beside_nfs =
      co_await serves_mount(connections.nfs(), rpc::Rejection::program_unavailable);
  if (beside_nfs) co_return &connections.nfs();
  try {
    const std::uint16_t port = co_await connections.find_port(mount::program, mount::version);
    co_return &connections.tcp(port);
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::operation_canceled) throw;
    throw std::system_error(explain(failure.code(),
                                    "the server has MOUNT neither on its NFS port nor in rpcbind; "
                                    "give its port with mountport="));
  }
}

io::Task<std::vector<ExportEntry>> ask_for_exports(rpc::Client& client) {
  std::vector<ExportEntry> exports;
  Nfs3Call list(client, mount::ListExports::procedure);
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

// The exports that hold the path, innermost first. If the server lists none, it may still accept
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

// Null unless the client's port is one that a `secure` export refuses.
const char* port_remedy(const rpc::Client& client, const Url& url) {
  if (!client.info() || client.info()->source_port.value_or(0) < IPPORT_RESERVED) return nullptr;
  return url.options.reserved_port
             ? "it may want a source port below 1024, and none was to be had: run as root, or "
               "export as insecure"
             : "it may want a source port below 1024: leave out noresvport, or export as insecure";
}

// An empty list comes from old servers, which take AUTH_SYS. AUTH_NONE in it means that the server
// ignores the credential (RFC 2623 section 2.7).
std::error_code check_flavors(std::span<const rpc::AuthFlavor> offered, const Url& url) {
  if (offered.empty() || std::ranges::count(offered, url.options.flavor) != 0 ||
      std::ranges::count(offered, rpc::AuthFlavor::none) != 0) {
    return {};
  }
  return explain(errno_error(EACCES),
                 url.options.flavor == rpc::AuthFlavor::sys
                     ? "the export takes only Kerberos or another flavour that Keyhole lacks; "
                       "add sec=sys to it"
                     : "the export does not take sec=none; leave that option out");
}

// One conversation with the MOUNT service.
class Mounter {
 public:
  Mounter(rpc::Client& service, rpc::Client& nfs, const Url& url)
      : service_(service), nfs_(nfs), url_(url) {}

  io::Task<MountedExport> mount(MountRecord record) {
    co_await learn_exports();
    co_await mount_innermost();
    if (exports_.empty()) co_await mount_parents();
    const std::error_code unusable = check_flavors(flavors_, url_);
    if (record == MountRecord::withdrawn || unusable) co_await unmount(mounted_.path);
    throw_if(unusable);
    co_return mounted_;
  }

  io::Task<> unmount(std::string path) {
    Nfs3Call request(service_, mount::Unmount::procedure, std::string_view(path));
    try {
      co_await request.perform();
    } catch (const std::system_error& failure) {
      if (failure.code() == std::errc::operation_canceled) throw;
    }
  }

 private:
  // Failure is tolerated: some servers refuse EXPORT, and a long list may not fit a reply.
  io::Task<> learn_exports() {
    try {
      const std::vector<ExportEntry> entries = co_await ask_for_exports(service_);
      std::ranges::transform(entries, std::back_inserter(exports_), &ExportEntry::path);
      listed_ = true;
    } catch (const std::system_error& failure) {
      if (failure.code() == std::errc::operation_canceled || failure.code() == std::errc::timed_out)
        throw;
    }
  }

  io::Task<std::error_code> try_path(const std::string& path, mount::Mount::Success& mounted) {
    std::error_code refusal;
    Nfs3Call request(service_, mount::Mount::procedure, mount::Mount::Arguments{path});
    request.decoder = [&](rpc::Reply& reply) {
      refusal = decode_results<mount::Mount>(reply.results(), mounted);
    };
    try {
      co_await request.perform();
    } catch (const std::system_error& failure) {
      throw std::system_error(with_refusal_remedy(failure.code(), service_, url_));
    }
    co_return refusal;
  }

  io::Task<> mount_innermost() {
    const std::vector<std::string> candidates = candidates_for(url_.path, exports_);
    std::error_code first_refusal;
    for (const std::string& path : candidates) {
      mount::Mount::Success success;
      const std::error_code refusal = co_await try_path(path, success);
      if (!refusal) {
        mounted_ = {path, success.root};
        flavors_ = std::move(success.flavors);
        co_return;
      }
      if (!first_refusal) first_refusal = refusal;
    }
    throw std::system_error(not_mountable(first_refusal));
  }

  // With no export list, the mounted folder may lie deep in its export, and as the root could not
  // be removed or renamed. So this mounts each parent in turn, while that leads to the same folder.
  io::Task<> mount_parents() {
    for (std::filesystem::path path = mounted_.path; path != "/"; path = mounted_.path) {
      const std::string above = path.parent_path();
      mount::Mount::Success parent;
      const std::error_code refusal = co_await try_path(above, parent);
      if (refusal) co_return;
      const bool same = co_await leads_to_mounted(parent.root, path.filename());
      co_await unmount(same ? mounted_.path : above);
      if (!same) co_return;
      mounted_ = {above, parent.root};
    }
  }

  // The rights must match too, since an export that is nested in another may have other options.
  io::Task<bool> leads_to_mounted(nfs3::FileHandle parent, std::string name) {
    constexpr std::uint32_t rights = nfs3::right::read | nfs3::right::modify;
    try {
      const auto found = co_await call<nfs3::Lookup>(nfs_, {parent, name});
      const auto through = co_await call<nfs3::CheckAccess>(nfs_, {found.file, rights});
      const auto direct = co_await call<nfs3::CheckAccess>(nfs_, {mounted_.root, rights});
      if (!through.attributes || !direct.attributes) co_return false;
      co_return is_same_file(File(found.file, *through.attributes),
                             File(mounted_.root, *direct.attributes)) &&
          through.rights == direct.rights;
    } catch (const std::system_error& failure) {
      if (failure.code() == std::errc::operation_canceled) throw;
    }
    co_return false;
  }

  std::error_code not_mountable(std::error_code cause) const {
    const auto holds_path = [&](const std::string& folder) { return is_within(url_.path, folder); };
    if (!listed_ || std::ranges::any_of(exports_, holds_path)) {
      const char* const port = port_remedy(service_, url_);
      return explain(
          cause, fmt::format("{} refuses to mount {}: {}; {}{}{}", url_.host, url_.path,
                             cause.message(), address_remedy, port ? "; " : "", port ? port : ""));
    }
    if (exports_.empty()) {
      return explain(
          cause, fmt::format("{} exports nothing to this client; check its exports", url_.host));
    }
    const auto named = std::span(exports_).first(std::min(exports_.size(), exports_to_name));
    return explain(cause, fmt::format("{} does not export {}; use a path under: {}{}", url_.host,
                                      url_.path, fmt::join(named, ", "),
                                      exports_.size() > exports_to_name ? ", ..." : ""));
  }

  rpc::Client& service_;
  rpc::Client& nfs_;
  const Url& url_;
  bool listed_ = false;
  std::vector<std::string> exports_;
  MountedExport mounted_;
  std::vector<rpc::AuthFlavor> flavors_;
};

}  // namespace

io::Task<MountedExport> mount_export(Connections& connections, const Url& url, MountRecord record) {
  rpc::Client* service = co_await find_mount_service(connections, url);
  Mounter mounter(*service, connections.nfs(), url);
  MountedExport mounted = co_await mounter.mount(record);
  if (service != &connections.nfs()) service->hang_up();
  co_return mounted;
}

io::Task<> unmount_export(Connections& connections, const Url& url, std::string path) {
  rpc::Client* service = co_await find_mount_service(connections, url);
  Mounter mounter(*service, connections.nfs(), url);
  co_await mounter.unmount(std::move(path));
}

std::error_code with_refusal_remedy(std::error_code error, const rpc::Client& client,
                                    const Url& url) {
  const bool refused = error == rpc::Rejection::bad_credential ||
                       error == nfs3::Status::not_owner || error == nfs3::Status::access_denied;
  if (!refused) return error;
  const char* const port = port_remedy(client, url);
  return explain(
      error, fmt::format("{}; {}", without_remedy(error),
                         port ? port : "check that its export allows this address, and sec=sys"));
}

io::Task<std::vector<ExportEntry>> list_exports(Connections& connections, const Url& url) {
  rpc::Client* client = co_await find_mount_service(connections, url);
  co_return co_await ask_for_exports(*client);
}

}  // namespace keyhole::client
