#include "fuzz/targets.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/text/text.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"
#include "server/raw_nfs.hpp"
#include "support/scripted_nfs.hpp"
#include "support/virtual_loop.hpp"

namespace keyhole::test::fuzz {
namespace {

// Read-only, so that no input changes what the next one meets. Every procedure still decodes its
// arguments.
struct Site {
  Site() {
    write_file(served.folder() / "file", pattern(5000));
    std::filesystem::create_symlink("file", served.folder() / "link");
    handles = {nfs.root, nfs.find("file"), nfs.find("link")};
  }

  Served served{loop_fabric(), {.squash = Squash::none}};
  RawNfs nfs{served};
  std::vector<nfs3::FileHandle> handles;
};

// Has the session make a call to the procedure of that number, if it ever does.
void provoke(VirtualLoop& loop, client::Session& session, std::uint32_t number) {
  const File file({}, ScriptedNfs::folder);
  Bytes memory(100);
  switch (number) {
    case 0: loop.run(session.exports()); break;
    case 1: loop.run(session.stat(file)); break;
    case 2: loop.run(session.set_attributes(file, {})); break;
    case 3: loop.run(session.open("a/b", FollowLink::yes)); break;
    case 4: loop.run(session.access(file, 1)); break;
    case 5:
      require(loop.run(session.read_link(file)).size() <= nfs3::max_path,
              "a link's target is bounded");
      break;
    case 6:
      require(loop.run(session.read(file, 0, Extent(memory))) <= memory.size(),
              "a read stays within its memory");
      break;
    case 7: loop.run(session.write(file, 0, Extent(memory), Durability::unstable)); break;
    case 8: loop.run(session.create(file, "a", 0)); break;
    case 9: loop.run(session.make_directory(file, "a", 0)); break;
    case 10: loop.run(session.make_symlink(file, "a", "b")); break;
    case 11: loop.run(session.make_node(file, "a", {})); break;
    case 12: loop.run(session.remove(file, "a")); break;
    case 13: loop.run(session.remove_directory(file, "a")); break;
    case 14: loop.run(session.rename(file, "a", file, "b")); break;
    case 15: loop.run(session.link(file, file, "a")); break;
    case 18: loop.run(session.usage(file)); break;
    case 19: loop.run(session.mount()); break;
    case 20: loop.run(session.limits(file)); break;
    case 21: loop.run(session.sync(file)); break;
    default:
      for (const DirectoryEntry& entry : loop.run(session.list_page(file, {})).entries) {
        require(io::is_one_name(entry.name) && entry.name != "..",
                "a listed name stays in its folder");
      }
  }
}

}  // namespace

// The choice is the procedure; from 22 on, MOUNT's.
void nfs_arguments(xdr::Bytes input) {
  static const auto site = std::make_unique<Site>();
  const unsigned choice = take_choice(input) % 28;
  Bytes arguments(input.begin(), input.end());
  xdr::Reader in(input);
  const xdr::Bytes given = in.opaque();
  if (choice < 22 && !given.empty()) {  // a handle cannot be guessed
    xdr::encode_into(
        arguments,
        site->handles[std::to_integer<std::size_t>(given.back()) % site->handles.size()]);
    arguments.insert(arguments.end(), in.rest().begin(), in.rest().end());
  }
  arguments.resize(xdr::padded(arguments.size()));
  const rpc::Xid xid = RawNfs::new_xid();
  site->nfs.send_encoded(xid, {choice < 22 ? nfs3::program : nfs3::mount::program, 3, choice % 22},
                         arguments);
  const std::error_code error = error_of([&] { site->nfs.receive(xid); });
  require(!error || error == rpc::Rejection::garbage_arguments,
          "every call gets results, or is told that it is garbage");
}

// The choice is the procedure that gets the input as its results. 0 stands for EXPORT, and 22 for
// MNT.
void nfs_results(xdr::Bytes input) {
  const unsigned choice = take_choice(input) % 23;
  const rpc::Procedure chosen = choice == 0    ? nfs3::mount::ListExports::procedure
                                : choice == 22 ? nfs3::mount::Mount::procedure
                                               : rpc::Procedure{nfs3::program, 3, choice};
  int answers_left = 0;
  const ScriptedNfs nfs([&](rpc::ServerCall& call) {
    if (ScriptedNfs::is(call, chosen) && answers_left-- > 0) {
      call.begin_results(input.size() + xdr::unit).fixed_opaque(input);
    } else if (ScriptedNfs::is(call, nfs3::ReadDirectoryPlus::procedure)) {
      xdr::encode(call.begin_results(xdr::unit), nfs3::Status::not_supported);
    } else {
      return false;
    }
    call.reply();
    return true;
  });
  VirtualLoop loop;
  transport::RdmaServer server(loop, nfs.dispatcher, {.poll = {}});
  Url url =
      Url::parse("nfs://127.0.0.1/?fabric=loop&registration=frwr&poll=0&credits=2&pool=64K&soft");
  url.options.port = server.listen(fabric::Kind::loop, io::Address::loopback()).port();
  client::Session session(loop, url);
  loop.run(session.mount());
  answers_left = 3;
  [[maybe_unused]] const std::error_code any =
      error_of([&] { provoke(loop, session, choice == 22 ? 19 : choice); });
}

}  // namespace keyhole::test::fuzz
