#pragma once

#include "keyhole/rpcrdma/nfs3/wire/binding.hpp"
#include "keyhole/rpcrdma/nfs3/wire/mount.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"

namespace keyhole::test {

/// Enough of MOUNT and NFS to be mounted at "/". A script gets the first go at every call.
class ScriptedNfs final : rpc::Service {
 public:
  /// Returns whether it has taken the call, which it must then answer.
  using Script = std::function<bool(rpc::ServerCall&)>;

  static constexpr nfs3::Attributes folder{.type = nfs3::FileType::directory, .mode = 0755};

  explicit ScriptedNfs(Script script) : script_(std::move(script)) {
    dispatcher.add(nfs3::program, nfs3::version, *this);
    dispatcher.add(nfs3::mount::program, nfs3::mount::version, *this);
  }

  static bool is(const rpc::ServerCall& call, rpc::Procedure procedure) {
    return call.header().procedure.program == procedure.program &&
           call.header().procedure.number == procedure.number;
  }

  rpc::Dispatcher dispatcher;

 private:
  void serve(rpc::ServerCall& call) override {
    if (script_(call)) return;
    xdr::Writer& out = call.begin_results(nfs3::max_fixed_results);
    if (is(call, nfs3::mount::ListExports::procedure)) {
      xdr::encode(out, false);
    } else if (is(call, nfs3::mount::Mount::procedure)) {
      xdr::encode(out, nfs3::Status::ok, nfs3::mount::Mount::Success{});
    } else if (is(call, nfs3::FileSystemInfo::procedure)) {
      xdr::encode(out, nfs3::Status::ok,
                  nfs3::FileSystemInfo::Success{.read = {MiB}, .write = {MiB}});
    } else if (is(call, nfs3::GetAttr::procedure)) {
      xdr::encode(out, nfs3::Status::ok, folder);
    } else if (call.header().procedure.number != 0) {
      xdr::encode(out, nfs3::Status::io_error);
    }
    call.reply();
  }

  Script script_;
};

}  // namespace keyhole::test
