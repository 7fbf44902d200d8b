#include "fuzz/targets.hpp"
#include "keyhole/client/core/extensions.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/text/text.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"
#include "server/nfs4/peer.hpp"
#include "support/scripted_nfs4.hpp"
#include "support/virtual_loop.hpp"

namespace keyhole::test::fuzz {
namespace {

constexpr std::chrono::seconds lease{1};  // so that the clients which inputs make go soon

// Read-only, so that no input changes the files that the next one meets.
struct CompoundSite {
  CompoundSite() {
    write_file(served.folder() / "file", pattern(5000));
    std::filesystem::create_symlink("file", served.folder() / "link");
    served.config.state_folder.reset();
    served.config.lease = lease;
    v4::offer_version_4(served);
  }

  Served served{loop_fabric(), {.squash = Squash::none}};
  v4::Peer peer{served, {.name = "the fuzzer, whose name is too long for it to guess"}};
};

// On a busy machine, so short a lease can lapse between two calls of one mount.
void mount_as_new_client(v4::Peer& peer) {
  for (;;) {
    const auto started = std::chrono::steady_clock::now();
    peer.verifier[0] = ~peer.verifier[0];
    try {
      peer.mount();
      return;
    } catch (const std::runtime_error&) {
      if (std::chrono::steady_clock::now() - started < lease) throw;
    }
  }
}

// A session, a handle and a stateid cannot be guessed, so the choice says which the input follows.
v4::Operations prelude(CompoundSite& site, unsigned choice) {
  using namespace nfs4;
  v4::Peer& peer = site.peer;
  v4::Operations operations;
  if (choice % 5 == 0) return operations;
  if (peer.root.empty() || peer.call().status != Status::ok) mount_as_new_client(peer);
  operations.add(peer.next_sequence((choice & 8U) != 0));
  if (choice % 5 == 1) return operations;
  operations.add(v4::Operations::of(peer.put_root(), SaveHandle{}));
  if (choice % 5 == 3) operations.add(Lookup{"link"});
  if (choice % 5 == 4) operations.add(v4::Peer::opening("file", Share::read));
  return operations;
}

void use_extensions(VirtualLoop& loop, client::Extensions& extensions, const File& file,
                    nfs4::Opcode purpose) {
  const std::string name = "a";
  if (purpose == nfs4::Opcode::seek)
    loop.run(extensions.seek(file, 0, client::Extensions::Content::data));
  if (purpose == nfs4::Opcode::copy)
    require(loop.run(extensions.copy(file, 0, file, 0, 99)) <= 99, "a copy stays within its range");
  if (purpose == nfs4::Opcode::getxattr) loop.run(extensions.get_xattr(file, name));
  if (purpose != nfs4::Opcode::listxattrs) return;
  for (const std::string& listed : loop.run(extensions.list_xattrs(file)))
    require(!listed.empty() && listed.find('\0') == std::string::npos, "a listed name is one name");
}

// Has the session mount, and then make a call with that purpose, if it ever does.
void provoke_compound(VirtualLoop& loop, client::Session& session, nfs4::Opcode purpose) {
  using nfs4::Opcode;
  loop.run(session.mount());
  const File file = session.root().as_lock_owner();
  Bytes memory(100);
  switch (purpose) {
    case Opcode::getattr: loop.run(session.usage(file)); break;
    case Opcode::setattr: loop.run(session.set_attributes(file, {})); break;
    case Opcode::lookup: loop.run(session.open("a/b", FollowLink::yes)); break;
    case Opcode::access: loop.run(session.access(file, 1)); break;
    case Opcode::readlink: loop.run(session.read_link(file)); break;
    case Opcode::read:
      require(loop.run(session.read(file, 0, Extent(memory))) <= memory.size(),
              "a read stays within its memory");
      break;
    case Opcode::write: loop.run(session.write(file, 0, Extent(memory), Durability::stable)); break;
    case Opcode::commit: loop.run(session.sync(file)); break;
    case Opcode::open: loop.run(session.create(file, "a", 0, client::Prior::absent())); break;
    case Opcode::create:
      loop.run(session.make_directory(file, "a", 0, client::Prior::absent()));
      break;
    case Opcode::remove:
      loop.run(session.remove(file, "a", client::Prior::present(File::of({}, {}))));
      break;
    case Opcode::rename:
      loop.run(session.rename(file, "a", file, "b", client::Prior::present(file)));
      break;
    case Opcode::link: loop.run(session.link(file, file, "a", client::Prior::absent())); break;
    case Opcode::lockt: loop.run(session.test_lock(file, {})); break;
    case Opcode::lock:
    case Opcode::locku:
    case Opcode::close:
      loop.run(session.lock(file, {}));
      loop.run(session.release_locks(file));
      break;
    case Opcode::readdir:
      for (const DirectoryEntry& entry : loop.run(session.list_page(file, {})).entries) {
        require(io::is_one_name(entry.name) && entry.name != "..",
                "a listed name stays in its folder");
      }
      break;
    default: use_extensions(loop, *session.extensions(), file, purpose);
  }
}

}  // namespace

// After the choice come the number of operations, and the operations.
void compound(xdr::Bytes input) {
  static const auto site = std::make_unique<CompoundSite>();
  const unsigned choice = take_choice(input);
  v4::Operations operations = prelude(*site, choice);
  operations.skips.resize(operations.skips.size() + take_choice(input) % 72);
  operations.bytes.insert(operations.bytes.end(), input.begin(), input.end());
  operations.bytes.resize(xdr::padded(operations.bytes.size()));

  v4::PendingCall call(operations.encoded((choice & 16U) != 0 ? 1 : 2));
  site->peer.submit(call);
  site->peer.await(call);
  require(!call.error, "every COMPOUND with a header gets results");
  xdr::Reader in(call.results);
  const auto status = xdr::decode<nfs4::Status>(in);
  in.opaque();
  const std::size_t count = in.u32();
  require(in.ok() && status != nfs4::Status::server_fault, "no input makes the server fail");
  require(status == nfs4::Status::ok ? count == operations.skips.size()
                                     : count <= operations.skips.size(),
          "each operation that ran has results");
}

// The choice is the purpose of the COMPOUNDs that get the input as their results. Its high bit
// leaves even the results of SEQUENCE to the input, which cannot guess them.
void compound_results(xdr::Bytes input) {
  constexpr std::ptrdiff_t sequence_start = 12;
  constexpr std::ptrdiff_t sequence_end = 56;
  const unsigned choice = take_choice(input);
  const nfs4::Opcode purpose{choice % 128};
  rpc::Dispatcher dispatcher;
  ScriptedNfs4::State state;
  ScriptedNfs4 nfs(dispatcher, state, [](ScriptedNfs4::Step& /*step*/) { return std::nullopt; });
  int answers_left = 3;
  nfs.tamper = [&](nfs4::Opcode answered, Bytes& results) {
    if (answered != purpose || answers_left-- <= 0) return;
    const Bytes genuine = std::exchange(results, Bytes(input.begin(), input.end()));
    if (choice < 128 && std::min(std::ssize(genuine), std::ssize(results)) >= sequence_end) {
      std::copy(genuine.begin() + sequence_start, genuine.begin() + sequence_end,
                results.begin() + sequence_start);
    }
  };
  VirtualLoop loop;
  transport::RdmaServer server(loop, dispatcher, {.poll = {}});
  Url url = Url::parse(
      "nfs://127.0.0.1/?vers=4.2&fabric=loop&registration=frwr&poll=0&credits=2&pool=64K&soft");
  url.options.port = server.listen(fabric::Kind::loop, io::Address::loopback()).port();
  client::Session session(loop, url);
  [[maybe_unused]] const std::error_code any =
      error_of([&] { provoke_compound(loop, session, purpose); });
}

}  // namespace keyhole::test::fuzz
