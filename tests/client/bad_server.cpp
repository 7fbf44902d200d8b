// bad-server LISTING: prints its TCP port on loopback, and then lists every folder in one bad way.
//
//   escaping     a file named "../escaped"
//   endless      new names for ever
//   empty        no names, and no end
//   bottomless   two folders

#include <iostream>

#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/rpc/tcp_server.hpp"
#include "support/scripted_nfs.hpp"

namespace keyhole::test {
namespace {

void list(rpc::ServerCall& call, std::string_view how) {
  std::uint64_t cookie = xdr::decode<nfs3::ReadDirectoryPlus::Arguments>(call.arguments()).cookie;
  xdr::Writer& out = call.begin_results(64 * KiB);
  const auto add = [&](std::string_view name, const std::optional<nfs3::Attributes>& attributes) {
    xdr::encode(
        out, true,
        nfs3::ReadDirectoryPlus::Entry{{1, name, ++cookie}, attributes, nfs3::FileHandle()});
  };
  xdr::encode(out, nfs3::Status::ok, nfs3::ListingStart{});
  if (how == "escaping") add("../escaped", nfs3::Attributes{.mode = 0644});
  if (how == "empty") add(".", std::nullopt);
  while (how == "endless" && out.room().size() > KiB) add(std::to_string(cookie), std::nullopt);
  if (how == "bottomless") {
    add("a", ScriptedNfs::folder);
    add("b", ScriptedNfs::folder);
  }
  xdr::encode(out, false, how == "escaping" || how == "bottomless");
}

void serve(std::string_view how) {
  const ScriptedNfs nfs([how](rpc::ServerCall& call) {
    if (ScriptedNfs::is(call, nfs3::ReadDirectoryPlus::procedure)) {
      list(call, how);
    } else if (ScriptedNfs::is(call, nfs3::Lookup::procedure)) {
      xdr::encode(call.begin_results(KiB), nfs3::Status::ok,
                  nfs3::Lookup::Success{{}, ScriptedNfs::folder});
    } else if (ScriptedNfs::is(call, nfs3::CheckAccess::procedure)) {
      xdr::encode(call.begin_results(KiB), nfs3::Status::ok,
                  nfs3::CheckAccess::Success{ScriptedNfs::folder, UINT32_MAX});
    } else if (ScriptedNfs::is(call, nfs3::mount::ListExports::procedure)) {
      xdr::encode(call.begin_results(KiB), true, std::string_view("/"), false, false);
    } else {
      return false;
    }
    call.reply();
    return true;
  });
  io::OwnedLoop loop;
  rpc::TcpServer server(loop.loop(), nfs.dispatcher, {});
  std::cout << server.listen(io::Address::loopback()).port() << '\n' << std::flush;
  loop.run();
}

}  // namespace
}  // namespace keyhole::test

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  keyhole::test::serve(argv[1]);
}
