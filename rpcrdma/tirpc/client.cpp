// A libtirpc CLIENT on the requester. It has no thread: each call runs the loop until it has ended.

#include "keyhole/rpcrdma/rpc/client.hpp"

#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/io/os/process_mark.hpp"
#include "keyhole/rpcrdma/text/option_value.hpp"
#include "keyhole/rpcrdma/text/text.hpp"
#include "keyhole/rpcrdma/tirpc/blocking_call.hpp"
#include "keyhole/rpcrdma/transport/requester.hpp"

namespace keyhole::tirpc {
namespace {

// The timeout that rpcgen's stubs use.
constexpr timeval usual_timeout{.tv_sec = 25};
constexpr std::chrono::seconds longest_timeout = std::chrono::years(10);

bool is_valid(timeval time) {
  return time.tv_sec >= 0 && time.tv_usec >= 0 && time.tv_usec < 1'000'000;
}

bool is_zero(timeval time) { return time.tv_sec == 0 && time.tv_usec == 0; }

Duration duration_of(timeval time) {
  using namespace std::chrono;
  if (!is_valid(time)) return duration_of(usual_timeout);
  return std::min(seconds(time.tv_sec), longest_timeout) + microseconds(time.tv_usec);
}

class ClientHandle : NonMovable {
 public:
  ClientHandle(rpcprog_t program, rpcvers_t version, std::string_view options) {
    transport::for_each_option(options, [this](auto name, auto value) { set(name, value); });
    call_.procedure = {program, version, 0};
    // Room for a Long Call and its Reply chunk. Longer ones are mapped and registered each time.
    rdma_.scratch_size = std::min(2 * common_.max_message, 4 * MiB) + (8 * KiB);
    auto& staging_limit = rdma_.strategy.tuning.staging_limit;
    staging_limit = std::max(staging_limit, 4 * common_.max_message);
  }

  static ClientHandle& of(CLIENT* client) noexcept {
    return *static_cast<ClientHandle*>(client->cl_private);
  }
  CLIENT* client() noexcept { return &client_; }
  const rpc_err& outcome() const noexcept { return call_.outcome(); }

  /// Tries each of the host's addresses. Returns whether the program is there.
  bool connect(const std::string& host) {
    for (const io::Address& address : resolve(host)) {
      server_ = address.with_port(common_.port);
      client_.cl_netid = netid_of(server_);
      rpc_.emplace(loop_.loop(), counters_,
                   transport::rdma_connector(loop_.loop(), server_, memory_, rdma_),
                   rpc::ClientOptions{.timeout = Duration::max()});  // the caller's timeouts apply
      const clnt_stat status = call(NULLPROC, {}, {as_codec(xdr_void)}, usual_timeout);
      if (status == RPC_PROGUNAVAIL || status == RPC_PROGVERSMISMATCH) return false;
      if (status != RPC_CANTRECV && status != RPC_TIMEDOUT) return true;
    }
    return false;
  }

 private:
  void set(std::string_view given, std::optional<std::string_view> value) {
    const std::string name = io::lower_case(given);
    if (common_.try_set(name, value) || rdma_.try_set(name, value)) return;
    transport::reject_unknown_option(given,
                                     CommonOptions::names(transport::RequesterOptions::names()));
  }

  std::vector<io::Address> resolve(const std::string& host) {
    if (const auto literal = io::Address::parse(host)) return {*literal};
    std::optional<std::error_code> error;
    std::vector<io::Address> addresses;
    loop_.loop().resolve(host, [&](std::error_code failure, std::vector<io::Address> found) {
      error = failure;
      addresses = std::move(found);
    });
    loop_.run_until([&] { return error.has_value(); }, Duration::max());
    throw_if(*error);
    return addresses;
  }

  clnt_stat call(rpcproc_t procedure, XdrObject arguments, XdrObject results,
                 timeval timeout) noexcept {
    if (is_inherited()) {
      call_.end(RPC_CANTSEND, errno_error(ECHILD));
      note_failure("this CLIENT was made before a fork; make another");
      return RPC_CANTSEND;
    }
    const std::scoped_lock lock(mutex_);
    // A zero timeout asks for no results. The reply is still awaited, since it returns a credit.
    const bool batched = results.codec == nullptr && is_zero(timeout);
    timeout = fixed_timeout_.value_or(timeout);
    const bool one_way = batched || is_zero(timeout);
    call_.procedure.number = procedure;
    try {
      const XdrObject wanted = one_way ? XdrObject{as_codec(xdr_void)} : results;
      if (!call_.prepare(*client_.cl_auth, arguments, wanted, common_.max_message)) {
        return outcome().re_status;
      }
      await_reply(duration_of(one_way ? usual_timeout : timeout));
    } catch (...) {
      rpc_->close();
      call_.end(RPC_CANTSEND, current_error());
    }
    if (one_way && was_delivered())
      call_.end(results.codec != nullptr ? RPC_TIMEDOUT : RPC_SUCCESS, {});
    return outcome().re_status;
  }

  void await_reply(Duration timeout) {
    loop_.poll();  // so that a connection that was lost since the last call does not fail this one
    rpc_->submit(call_);
    if (loop_.run_until([this] { return call_.ended(); }, timeout)) return;
    rpc_->close();
    call_.end(RPC_TIMEDOUT, explain(errno_error(ETIMEDOUT), "no reply from " + server_.to_string() +
                                                                " in time; raise CLSET_TIMEOUT"));
  }

  bool was_delivered() const noexcept {
    const clnt_stat status = outcome().re_status;
    return status != RPC_CANTSEND && status != RPC_CANTRECV && status != RPC_TIMEDOUT;
  }

  bool control(u_int request, void* value) noexcept {
    if (value == nullptr || is_inherited()) return false;
    const std::scoped_lock lock(mutex_);
    switch (request) {
      case CLSET_TIMEOUT:
        if (!is_valid(*static_cast<timeval*>(value))) return false;
        fixed_timeout_ = *static_cast<timeval*>(value);
        break;
      case CLGET_TIMEOUT:
        *static_cast<timeval*>(value) = fixed_timeout_.value_or(usual_timeout);
        break;
      case CLGET_SERVER_ADDR: std::memcpy(value, server_.data(), server_.size()); break;
      case CLGET_SVC_ADDR: *static_cast<netbuf*>(value) = netbuf_of(server_); break;
      case CLGET_XID:
        *static_cast<std::uint32_t*>(value) = static_cast<std::uint32_t>(call_.xid());
        break;
      case CLGET_PROG: *static_cast<std::uint32_t*>(value) = call_.procedure.program; break;
      case CLSET_PROG: call_.procedure.program = *static_cast<std::uint32_t*>(value); break;
      case CLGET_VERS: *static_cast<std::uint32_t*>(value) = call_.procedure.version; break;
      case CLSET_VERS: call_.procedure.version = *static_cast<std::uint32_t*>(value); break;
      default: return false;
    }
    return true;
  }

  bool is_inherited() const noexcept { return process_.is_inherited(); }

  // In a forked child the handle is leaked, because its connection belongs to the parent.
  static void destroy(CLIENT* client) noexcept {
    if (!of(client).is_inherited()) delete &of(client);
  }

  static CLIENT::clnt_ops operations;

  CLIENT client_{.cl_auth = authnone_create(), .cl_ops = &operations, .cl_private = this};
  io::ProcessMark process_;
  CommonOptions common_;
  transport::RequesterOptions rdma_{.credits = 2};  // it makes one call at a time
  io::Address server_;
  std::optional<timeval> fixed_timeout_;
  std::mutex mutex_;  // libtirpc's handles may be shared between threads

  io::OwnedLoop loop_;
  Counters counters_;
  MemoryRegistry memory_;
  BlockingCall call_;
  std::optional<rpc::Client> rpc_;
};

CLIENT::clnt_ops ClientHandle::operations{
    .cl_call =
        [](CLIENT* client, rpcproc_t procedure, xdrproc_t encode, void* arguments, xdrproc_t decode,
           void* results, timeval timeout) {
          return of(client).call(procedure, {encode, arguments}, {decode, results}, timeout);
        },
    .cl_abort = [](CLIENT* /*client*/) {},
    .cl_geterr = [](CLIENT* client, rpc_err* error) { *error = of(client).outcome(); },
    .cl_freeres = [](CLIENT* /*client*/, xdrproc_t codec, void* results) -> bool_t {
      return free_decoded(codec, results);
    },
    .cl_destroy = destroy,
    .cl_control = [](CLIENT* client, u_int request, void* value) -> bool_t {
      return of(client).control(request, value);
    }};

CLIENT* refuse(rpc_err error) {
  // clnt_pcreateerror() shows errno only with this status.
  rpc_createerr.cf_stat = error.re_status == RPC_CANTRECV ? RPC_SYSTEMERROR : error.re_status;
  rpc_createerr.cf_error = error;
  return nullptr;
}

}  // namespace
}  // namespace keyhole::tirpc

CLIENT* keyhole_clnt_create(const char* host, rpcprog_t program, rpcvers_t version,
                            const char* options) {
  using namespace keyhole;
  using namespace keyhole::tirpc;
  try {
    if (host == nullptr) throw_error(Errc::unknown_host, "the host is NULL");
    auto handle =
        std::make_unique<ClientHandle>(program, version, options != nullptr ? options : "");
    return handle->connect(host) ? handle.release()->client() : refuse(handle->outcome());
  } catch (...) {
    const std::error_code cause = current_error();
    note_failure(cause.message());
    rpc_err error{.re_status = cause == Errc::unknown_host ? RPC_UNKNOWNHOST : RPC_SYSTEMERROR};
    error.re_errno = errno_of(cause);
    return refuse(error);
  }
}
