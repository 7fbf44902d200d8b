#pragma once

#include "keyhole/client/remote_call.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/nfs3/mount.hpp"
#include "keyhole/rpcrdma/rpc/tcp_client.hpp"
#include "support/served.hpp"

namespace keyhole::test {

/// Calls the server's procedures with any arguments, including those that our client would refuse.
class RawNfs {
 public:
  explicit RawNfs(Served& served, const rpc::Identity& identity = rpc::Identity::of_this_process())
      : served_(served),
        client_(served.loop.loop(), counters_,
                rpc::tcp_connector(served.loop.loop(), served.server->tcp_address(), {}),
                {.credential = {identity, "test"}}) {
    root = mount(served.folder());
  }

  template <class Procedure>
  typename Procedure::Success call(const typename Procedure::Arguments& arguments) {
    return served_.run(client::call<Procedure>(client_, arguments));
  }

  template <class Procedure>
  std::error_code error(const typename Procedure::Arguments& arguments) {
    return error_of([&] { call<Procedure>(arguments); });
  }

  nfs3::FileHandle mount(const std::string& path) { return call<nfs3::mount::Mount>({path}).root; }

  nfs3::FileHandle find(const std::filesystem::path& path) {
    nfs3::FileHandle handle = root;
    for (const auto& part : path) handle = call<nfs3::Lookup>({handle, part.native()}).file;
    return handle;
  }

  std::error_code read(const nfs3::FileHandle& file) { return error<nfs3::Read>({file, 0, 10}); }

  std::error_code write(const nfs3::FileHandle& file, std::uint32_t count = 4,
                        std::uint64_t offset = 0) {
    nfs3::Write::Success written;
    client::RemoteCall request(client_, nfs3::Write::procedure,
                               nfs3::Write::Arguments{file, offset, count},
                               std::string_view("data"));
    request.decoder = [&](rpc::Reply& reply) {
      throw_if(client::decode_results<nfs3::Write>(reply.results(), written));
    };
    return error_of([&] { served_.run(request.perform()); });
  }

  nfs3::FileHandle root;

 private:
  Served& served_;
  Counters counters_;
  rpc::Client client_;
};

}  // namespace keyhole::test
