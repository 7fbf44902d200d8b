#include "keyhole/rpcrdma/tirpc.h"

#include <poll.h>

#include <future>
#include <thread>

#include <gmock/gmock.h>

#include "keyhole/rpcrdma/tirpc/common.hpp"
#include "support/child.hpp"
#include "support/echo_rig.hpp"

namespace keyhole::test {
namespace {

using testing::HasSubstr;
using tirpc::as_codec;

constexpr rpcprog_t program = 0x20000044;
constexpr timeval long_enough{.tv_sec = 30};
enum Procedure : rpcproc_t { null, echo, who, silent, weak, stall, twice, missing };

struct Blob {
  char* data = nullptr;
  u_int size = 0;
};

bool_t xdr_blob(XDR* stream, Blob* blob) {
  return xdr_bytes(stream, &blob->data, &blob->size, UINT32_MAX);
}

std::atomic<int> silent_calls;
std::atomic<bool> stalling;

void dispatch(svc_req* request, SVCXPRT* xprt) {
  Blob blob;
  u_int uid = UINT32_MAX;
  switch (request->rq_proc) {
    case stall: stalling.wait(true); [[fallthrough]];
    case echo:
      if (svc_getargs(xprt, as_codec(xdr_blob), &blob) == 0) return svcerr_decode(xprt);
      if (svc_sendreply(xprt, as_codec(xdr_blob), &blob) == 0) svcerr_systemerr(xprt);
      EXPECT_TRUE(svc_freeargs(xprt, as_codec(xdr_blob), &blob));
      break;
    case who:
      EXPECT_TRUE(io::Address(*static_cast<sockaddr*>(svc_getrpccaller(xprt)->buf)).is_loopback());
      if (request->rq_cred.oa_flavor == AUTH_SYS)
        uid = static_cast<authunix_parms*>(request->rq_clntcred)->aup_uid;
      svc_sendreply(xprt, as_codec(xdr_u_int), &uid);
      break;
    case silent: ++silent_calls; break;
    case weak: return svcerr_weakauth(xprt);
    case twice:
      EXPECT_TRUE(svc_sendreply(xprt, as_codec(xdr_void), nullptr));
      EXPECT_FALSE(svc_sendreply(xprt, as_codec(xdr_void), nullptr));
      break;
    default: svcerr_noproc(xprt);  // procedure 0 too, as some hand-written servers do
  }
}

/// What svc_run() does, on a thread that can be stopped.
class Server : NonMovable {
 public:
  explicit Server(const std::string& options = "port=0")
      : xprt_(keyhole_svc_create(nullptr, options.c_str())) {
    if (xprt_ == nullptr) throw std::runtime_error(keyhole_tirpc_error());
    for (const rpcvers_t version : {2U, 3U}) svc_register(xprt_, program, version, dispatch, 0);
    thread_ = std::jthread([descriptor = xprt_->xp_fd](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        pollfd wanted{descriptor, POLLIN};
        if (::poll(&wanted, 1, 10) == 1) svc_getreq_poll(&wanted, 1);
      }
    });
  }

  ~Server() {
    thread_ = {};
    svc_destroy(xprt_);
  }

  std::uint16_t port() const { return xprt_->xp_port; }
  std::string where() const { return "port=" + std::to_string(port()); }

 private:
  SVCXPRT* xprt_;
  std::jthread thread_;
};

struct DestroyClient {
  void operator()(CLIENT* client) const { clnt_destroy(client); }
};
using Handle = std::unique_ptr<CLIENT, DestroyClient>;

Handle connect(const std::string& options) {
  Handle client(keyhole_clnt_create("localhost", program, 2, options.c_str()));
  if (!client) throw std::runtime_error(keyhole_tirpc_error());
  return client;
}

clnt_stat call(const Handle& client, rpcproc_t procedure, timeval timeout = long_enough) {
  return clnt_call(client.get(), procedure, as_codec(xdr_void), nullptr, as_codec(xdr_void),
                   nullptr, timeout);
}

rpc_err error_of(const Handle& client) {
  rpc_err error{};
  clnt_geterr(client.get(), &error);
  return error;
}

clnt_stat bounce(const Handle& client, std::size_t size, rpcproc_t procedure = echo) {
  Bytes sent = pattern(size, size);
  Blob given{reinterpret_cast<char*>(sent.data()), static_cast<u_int>(size)};
  Blob got;
  const clnt_stat status = clnt_call(client.get(), procedure, as_codec(xdr_blob), &given,
                                     as_codec(xdr_blob), &got, long_enough);
  if (status == RPC_SUCCESS) {
    const auto bytes = std::as_bytes(std::span(got.data, got.size));
    EXPECT_TRUE(same_bytes(Bytes(bytes.begin(), bytes.end()), sent));
    EXPECT_TRUE(clnt_freeres(client.get(), as_codec(xdr_blob), &got));
  }
  return status;
}

TEST(Tirpc, CarriesEverySizeUnderEveryStrategy) {
  const Server server;
  for (const char* strategy :
       {"bounce", "physical", "mw", "mw-async", "fmr", "frwr", "allphysical"}) {
    const Handle client = connect(server.where() + ",safety=none,registration=" + strategy);
    for (const std::size_t size : {0UL, 1UL, 8000UL, 8193UL, 100'001UL, MiB}) {
      EXPECT_EQ(bounce(client, size), RPC_SUCCESS)
          << strategy << ' ' << size << ": " << keyhole_tirpc_error();
    }
  }
}

TEST(Tirpc, ServesLongCallsAndReplyChunksToTheLibrarysOwnClient) {
  const Server server;
  ClientRig rig;
  rig.connect(io::Address::loopback().with_port(server.port()), {});
  struct : rpc::Call {
    void on_reply(rpc::Reply& reply) override {
      echoed = xdr::decode<std::string_view>(reply.results());
    }
    void on_failure(std::error_code error) override { echoed = error.message(); }
    std::optional<std::string> echoed;
  } call;
  const std::string text(300'001, 'x');
  call.procedure = {program, 2, echo};
  xdr::encode_into(call.arguments, std::string_view(text));
  call.max_results = call.arguments.size();
  rig.client->submit(call);
  ASSERT_TRUE(rig.await([&] { return call.echoed.has_value(); }));
  EXPECT_TRUE(call.echoed == text);
  EXPECT_EQ(rig.counters.long_calls, 1);
  EXPECT_EQ(rig.counters.reply_chunks, 1);
}

TEST(Tirpc, NamesTheLimitThatAMessageIsOverAndTakesItOnceRaised) {
  const Server small;
  const Server large("port=0,max-message=21M");
  for (const std::string& options : {small.where() + ",max-message=21M", large.where()}) {
    const Handle client = connect(options);
    EXPECT_EQ(bounce(client, 20 * MiB), RPC_CANTRECV);
    EXPECT_EQ(error_of(client).re_errno, EMSGSIZE);
    EXPECT_THAT(keyhole_tirpc_error(), HasSubstr("max-message"));
    EXPECT_EQ(bounce(client, 10), RPC_SUCCESS);
  }
  EXPECT_EQ(bounce(connect(large.where() + ",max-message=21M"), 20 * MiB), RPC_SUCCESS)
      << keyhole_tirpc_error();
}

TEST(Tirpc, SendsTheCredentialOfTheHandle) {
  const Server server;
  const Handle client = connect(server.where());
  const auto uid = [&] {
    u_int seen = 0;
    EXPECT_EQ(clnt_call(client.get(), who, as_codec(xdr_void), nullptr, as_codec(xdr_u_int), &seen,
                        long_enough),
              RPC_SUCCESS);
    return seen;
  };
  EXPECT_EQ(uid(), UINT32_MAX);
  std::string machine = "here";
  client->cl_auth = authunix_create(machine.data(), 1234, 5, 0, nullptr);
  EXPECT_EQ(uid(), 1234);
  client->cl_auth->ah_cred.oa_flavor = RPCSEC_GSS;
  EXPECT_EQ(call(client, who), RPC_AUTHERROR);
  auth_destroy(client->cl_auth);
}

TEST(Tirpc, ReportsEachRejectionAsLibtirpcDoes) {
  const Server server;
  const Handle client = connect(server.where());
  EXPECT_EQ(call(client, missing), RPC_PROCUNAVAIL);
  EXPECT_EQ(call(client, echo), RPC_CANTDECODEARGS);
  EXPECT_EQ(call(client, silent), RPC_SYSTEMERROR);
  EXPECT_EQ(call(client, weak), RPC_AUTHERROR);
  EXPECT_EQ(error_of(client).re_why, AUTH_TOOWEAK);
  u_int number = 0;
  EXPECT_EQ(clnt_call(client.get(), twice, as_codec(xdr_void), nullptr, as_codec(xdr_u_int),
                      &number, long_enough),
            RPC_CANTDECODERES);
  const auto refuse = +[](XDR*, void*) -> bool_t { return FALSE; };
  EXPECT_EQ(clnt_call(client.get(), echo, as_codec(refuse), nullptr, as_codec(xdr_void), nullptr,
                      long_enough),
            RPC_CANTENCODEARGS);

  number = 9;
  ASSERT_TRUE(clnt_control(client.get(), CLSET_VERS, &number));
  EXPECT_EQ(call(client, null), RPC_PROGVERSMISMATCH);
  EXPECT_THAT(clnt_sperror(client.get(), ""), HasSubstr("low version = 2, high version = 3"));
  ASSERT_TRUE(clnt_control(client.get(), CLSET_PROG, &number));
  EXPECT_EQ(call(client, null), RPC_PROGUNAVAIL);
}

TEST(Tirpc, SaysWhyAHandleCannotBeMade) {
  std::optional<Server> server(std::in_place);
  const std::string where = server->where();
  EXPECT_EQ(keyhole_clnt_create("127.0.0.1", program + 1, 2, where.c_str()), nullptr);
  EXPECT_EQ(rpc_createerr.cf_stat, RPC_PROGUNAVAIL);
  EXPECT_EQ(keyhole_clnt_create("127.0.0.1", program, 2, "max-mesage=1M"), nullptr);
  EXPECT_THAT(keyhole_tirpc_error(), HasSubstr("did you mean 'max-message'"));
  EXPECT_EQ(keyhole_clnt_create(nullptr, program, 2, nullptr), nullptr);
  EXPECT_EQ(rpc_createerr.cf_stat, RPC_UNKNOWNHOST);

  EXPECT_EQ(keyhole_svc_create(nullptr, where.c_str()), nullptr);
  EXPECT_EQ(errno, EADDRINUSE);
  EXPECT_EQ(keyhole_svc_create("127.0.0.1:4000", nullptr), nullptr);
  EXPECT_THAT(keyhole_tirpc_error(), HasSubstr("the port as an option"));
  EXPECT_EQ(keyhole_svc_create(nullptr, "registration=frwr"), nullptr);
  EXPECT_EQ(errno, EINVAL);

  server.reset();
  EXPECT_EQ(keyhole_clnt_create("127.0.0.1", program, 2, where.c_str()), nullptr);
  EXPECT_THAT(clnt_spcreateerror(""), HasSubstr("Connection refused"));
}

TEST(Tirpc, TimesOutAndThenWorksAgain) {
  const Server server;
  const Handle client = connect(server.where());
  timeval timeout{.tv_usec = 50'000};
  ASSERT_TRUE(clnt_control(client.get(), CLSET_TIMEOUT, &timeout));
  stalling = true;
  EXPECT_EQ(bounce(client, 100'000, stall), RPC_TIMEDOUT);
  stalling = false;
  stalling.notify_all();
  timeout = long_enough;
  ASSERT_TRUE(clnt_control(client.get(), CLSET_TIMEOUT, &timeout));
  EXPECT_EQ(bounce(client, 100'001), RPC_SUCCESS);
}

TEST(Tirpc, MakesMoreOneWayCallsThanThereAreCredits) {
  const Server server;
  const Handle client = connect(server.where());
  silent_calls = 0;
  for (int count = 0; count < 200; ++count) {
    ASSERT_EQ(
        clnt_call(client.get(), silent, as_codec(xdr_void), nullptr, nullptr, nullptr, timeval{}),
        RPC_SUCCESS);
  }
  EXPECT_EQ(call(client, silent, {}), RPC_TIMEDOUT);
  EXPECT_EQ(silent_calls, 201);
}

TEST(Tirpc, BatchesCallsEvenWithAFixedTimeout) {
  const Server server;
  const Handle client = connect(server.where());
  timeval timeout = long_enough;
  ASSERT_TRUE(clnt_control(client.get(), CLSET_TIMEOUT, &timeout));
  EXPECT_EQ(
      clnt_call(client.get(), silent, as_codec(xdr_void), nullptr, nullptr, nullptr, timeval{}),
      RPC_SUCCESS);
}

// It empties the list, and goes back to fill in the length.
bool_t xdr_consuming(XDR* stream, std::vector<u_int>* words) {
  const u_int start = XDR_GETPOS(stream);
  u_int size = 0;
  bool encoded = xdr_u_int(stream, &size) != 0;
  for (; !words->empty(); words->pop_back(), size += 4)
    encoded &= xdr_u_int(stream, &words->back()) != 0;
  const u_int end = XDR_GETPOS(stream);
  return static_cast<bool_t>(encoded && XDR_SETPOS(stream, start) != 0 &&
                             xdr_u_int(stream, &size) != 0 && XDR_SETPOS(stream, end) != 0);
}

TEST(Tirpc, RunsAnEncoderOnceAndLetsItSeek) {
  const Server server;
  const Handle client = connect(server.where());
  std::vector<u_int> words{0x65666768, 0x61626364};
  Blob got;
  ASSERT_EQ(clnt_call(client.get(), echo, as_codec(xdr_consuming), &words, as_codec(xdr_blob), &got,
                      long_enough),
            RPC_SUCCESS);
  EXPECT_EQ(std::string_view(got.data, got.size), "abcdefgh");
  EXPECT_TRUE(clnt_freeres(client.get(), as_codec(xdr_blob), &got));
}

TEST(Tirpc, StagesMessagesOfAnySizeThatItAllows) {
  const Server server("port=0,max-message=20M");
  EXPECT_EQ(bounce(connect(server.where() + ",max-message=20M,registration=bounce"), 17 * MiB),
            RPC_SUCCESS);
}

TEST(Tirpc, ConnectsAgainToAServerThatRestartedBetweenCalls) {
  std::optional<Server> server(std::in_place);
  const std::string where = server->where();
  const Handle client = connect(where);
  server.reset();
  server.emplace(where);
  EXPECT_EQ(bounce(client, 10), RPC_SUCCESS) << keyhole_tirpc_error();
}

TEST(Tirpc, LetsThreadsShareAHandle) {
  const Server server;
  const Handle client = connect(server.where());
  std::vector<std::jthread> threads;
  for (const std::size_t size : {10UL, 9000UL, 70'000UL}) {
    threads.emplace_back([&client, size] {
      for (std::size_t count = 0; count < 50; ++count)
        EXPECT_EQ(bounce(client, size + count), RPC_SUCCESS);
    });
  }
}

TEST(TirpcFork, RefusesTheChildAndLeavesTheParentItsConnection) {
  const Server server;
  Handle client = connect(server.where());
  EXPECT_TRUE(in_child([&] {
    const bool refused = call(client, who) == RPC_CANTSEND && error_of(client).re_errno == ECHILD &&
                         std::string_view(keyhole_tirpc_error()).ends_with("fork; make another");
    client.reset();
    return refused;
  }));
  EXPECT_EQ(bounce(client, 100'000), RPC_SUCCESS);
}

}  // namespace
}  // namespace keyhole::test
