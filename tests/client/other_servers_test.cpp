// Servers that keep to the protocols, but do not do as ours does.

#include <gmock/gmock.h>

#include "keyhole/client/net/rpcbind.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"
#include "keyhole/rpcrdma/rpc/tcp_server.hpp"
#include "support/data.hpp"
#include "support/scripted_nfs.hpp"

namespace keyhole::test {
namespace {

namespace mount = nfs3::mount;
using nfs3::Status;
using testing::ElementsAre;
using testing::HasSubstr;

class OtherServer : public testing::Test {
 protected:
  template <class... Results>
  static bool answer(rpc::ServerCall& call, const Results&... results) {
    xdr::encode(call.begin_results(KiB), results...);
    call.reply();
    return true;
  }

  std::error_code try_mount(const std::string& path_and_options) {
    Url url = Url::parse("nfs://127.0.0.1" + path_and_options);
    url.options.protocol = Protocol::tcp;
    url.options.port = port;
    session.emplace(loop.loop(), url);
    return error_of([this] { io::run_task(loop, session->mount()); });
  }

  ScriptedNfs::Script script = [](rpc::ServerCall& /*call*/) { return false; };
  const ScriptedNfs nfs{[this](rpc::ServerCall& call) { return script(call); }};
  io::OwnedLoop loop;
  rpc::TcpServer server{loop.loop(), nfs.dispatcher, {}};
  const std::uint16_t port = server.listen(io::Address::loopback()).port();
  std::optional<client::Session> session;
};

TEST_F(OtherServer, ThatRefusesExportIsMountedAtItsExportAndKeepsNoRecord) {
  std::multiset<std::string> mounted;
  script = [&](rpc::ServerCall& call) {
    if (ScriptedNfs::is(call, mount::ListExports::procedure)) {
      call.reject(rpc::Rejection::procedure_unavailable);
      call.reply();
      return true;
    }
    if (ScriptedNfs::is(call, nfs3::Lookup::procedure))
      return answer(call, Status::ok, nfs3::Lookup::Success{{}, ScriptedNfs::folder});
    if (ScriptedNfs::is(call, nfs3::CheckAccess::procedure))
      return answer(call, Status::ok, nfs3::CheckAccess::Success{ScriptedNfs::folder});
    const bool mounts = ScriptedNfs::is(call, mount::Mount::procedure);
    if (!mounts && !ScriptedNfs::is(call, mount::Unmount::procedure)) return false;
    const std::string path(xdr::decode<std::string_view>(call.arguments()));
    if (!path.starts_with("/srv/share")) return answer(call, Status::access_denied);
    mounts ? void(mounted.insert(path)) : void(mounted.extract(path));
    return false;
  };
  ASSERT_FALSE(try_mount("/srv/share/a/b"));
  EXPECT_EQ(session->export_path(), "/srv/share");
  EXPECT_THAT(mounted, testing::IsEmpty());
  io::run_task(loop, session->mount(client::MountRecord::kept));
  EXPECT_THAT(mounted, ElementsAre("/srv/share"));
  io::run_task(loop, session->unmount());
  EXPECT_THAT(mounted, testing::IsEmpty());
  EXPECT_THAT(try_mount("/other").message(), HasSubstr("refuses to mount /other"));
}

TEST_F(OtherServer, ThatListsItsFlavoursIsTakenAtItsWord) {
  constexpr rpc::AuthFlavor kerberos{390003};
  std::vector<rpc::AuthFlavor> offered{kerberos};
  rpc::AuthFlavor used{};
  script = [&](rpc::ServerCall& call) {
    used = call.header().flavor;
    return ScriptedNfs::is(call, mount::Mount::procedure) &&
           answer(call, Status::ok, mount::Mount::Success{{}, offered});
  };
  EXPECT_THAT(try_mount("/").message(), HasSubstr("only Kerberos"));
  offered = {kerberos, rpc::AuthFlavor::sys};
  EXPECT_FALSE(try_mount("/?sec=krb5:sys"));
  EXPECT_EQ(used, rpc::AuthFlavor::sys);
  EXPECT_THAT(try_mount("/?sec=none").message(), HasSubstr("does not take sec=none"));
  offered = {rpc::AuthFlavor::none};
  EXPECT_FALSE(try_mount("/?sec=none"));
  EXPECT_EQ(used, rpc::AuthFlavor::none);
}

TEST_F(OtherServer, ThatFindsAPortTooWeakGetsThatRemedy) {
  for (const rpc::Procedure refused : {mount::Mount::procedure, nfs3::FileSystemInfo::procedure}) {
    script = [&](rpc::ServerCall& call) {
      if (!ScriptedNfs::is(call, refused)) return false;
      // A reply, denied, for its authentication, which is too weak.
      xdr::encode(call.begin_message(KiB), call.header().xid, 1U, 1U, 1U, 5U);
      call.reply();
      return true;
    };
    EXPECT_THAT(try_mount("/?noresvport").message(),
                testing::AllOf(HasSubstr("AUTH_TOOWEAK"), HasSubstr("leave out noresvport")));
  }
}

TEST_F(OtherServer, ThatRejectsACookieIsListedFromTheStartWithNoNameTwice) {
  std::string names = "bcd";
  int rejections = 2;
  script = [&](rpc::ServerCall& call) {
    if (!ScriptedNfs::is(call, nfs3::ReadDirectoryPlus::procedure)) return false;
    const auto cookie = xdr::decode<nfs3::ReadDirectoryPlus::Arguments>(call.arguments()).cookie;
    if (cookie == 2 && rejections-- > 0) {
      names = "abcd";
      return answer(call, Status::bad_cookie, nfs3::OnlyAttributes{});
    }
    const nfs3::ReadDirectoryPlus::Entry entry{
        {1, std::string_view(names).substr(cookie, 1), cookie + 1},
        ScriptedNfs::folder,
        nfs3::FileHandle()};
    return answer(call, Status::ok, nfs3::ListingStart{}, true, entry, false,
                  cookie + 1 == names.size());
  };
  ASSERT_FALSE(try_mount("/"));
  const File root({}, ScriptedNfs::folder);
  std::string listed;
  for (const DirectoryEntry& entry : io::run_task(loop, session->list(root))) listed += entry.name;
  EXPECT_EQ(listed, "bcad");
  rejections = INT_MAX;
  EXPECT_EQ(error_of([&] { io::run_task(loop, session->list(root)); }), Status::bad_cookie);
}

TEST(Rpcbind, AUniversalAddressEndsInItsPort) {
  EXPECT_EQ(client::rpcbind::port_of("::1.78.80"), 20048);
  EXPECT_EQ(client::rpcbind::port_of("::ffff:192.0.2.1.8.1"), 2049);
  for (const char* wrong : {"", "::1", "::1.8", "::1.8.256", "::1.8.", "::1.-1.1", "::1.8.1 "})
    EXPECT_EQ(client::rpcbind::port_of(wrong), std::nullopt) << wrong;
}

}  // namespace
}  // namespace keyhole::test
