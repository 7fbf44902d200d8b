#include "keyhole/server/mount_service.hpp"

#include "keyhole/rpcrdma/nfs3/mount.hpp"

namespace keyhole::server {
namespace {

namespace mount = nfs3::mount;
using nfs3::Status;

// The export itself, or a directory below it that the caller could have looked up.
void mount_path(Request& request, const mount::Mount::Arguments& arguments,
                nfs3::Nothing& /*failure*/) {
  require(arguments.path.size() <= mount::max_path, Status::name_too_long);
  const std::filesystem::path below = std::filesystem::path(arguments.path)
                                          .lexically_normal()
                                          .lexically_relative(request.exported.config().directory);
  require(!below.empty(), Status::access_denied);

  Node node = request.exported.root();
  const Caller::Impersonation as_caller(request.caller);
  for (const std::filesystem::path& part : below) {
    if (part.empty() || part == ".") continue;
    const Name name(part.native(), Status::access_denied);
    request.caller.require_rights(node, X_OK);
    node = request.exported.child_of(node, name);
    require(node.is_directory(), Status::not_a_directory);
  }
  request.succeed(
      mount::Mount::Success{request.exported.handle_of(node.id), {rpc::AuthFlavor::sys}});
}

}  // namespace

void MountService::serve(rpc::ServerCall& call) {
  switch (call.header().procedure.number) {
    case mount::Mount::procedure.number:
      return workers_.run(Request(call, export_), run_procedure<mount::Mount, mount_path>);
    case mount::Null::procedure.number:
    case mount::Unmount::procedure.number: call.begin_results(0); break;
    case mount::ListExports::procedure.number: list_exports(call); break;
    default: call.reject(rpc::Rejection::procedure_unavailable);
  }
  call.reply();
}

void MountService::list_exports(rpc::ServerCall& call) const {
  const auto encode = [config = &export_.config()](auto& out) {
    xdr::encode(out, true, std::string_view(config->directory.native()));
    for (const Network& network : config->clients) {
      xdr::encode(out, true, std::string_view(network.to_string()));
    }
    if (config->clients.empty()) xdr::encode(out, true, std::string_view("localhost"));
    xdr::encode(out, false, false);
  };
  xdr::Sizer sizer;
  encode(sizer);
  encode(call.begin_results(sizer.size()));
}

}  // namespace keyhole::server
