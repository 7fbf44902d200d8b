// The same file I/O behind libtirpc's client and server over TCP. Its client makes one call at a
// time.

#include <rpc/rpc.h>

#include "keyhole/bench/peers/plain_io.hpp"
#include "keyhole/registration/util/fifo.hpp"

namespace keyhole::bench {
namespace {

constexpr rpcprog_t tirpc_program = 0x20000002;
constexpr rpcvers_t version = 1;
constexpr u_int record_buffer = 256 * KiB;  // libtirpc's maximum

struct Body {
  std::uint64_t offset = 0;
  u_int size = 0;
  char* payload = nullptr;
  u_int payload_size = 0;
};

bool_t code_body(XDR* stream, Body* body) {
  return xdr_uint64_t(stream, &body->offset) && xdr_u_int(stream, &body->size) &&
         xdr_bytes(stream, &body->payload, &body->payload_size, MiB);
}

const auto body_codec = reinterpret_cast<xdrproc_t>(reinterpret_cast<void (*)()>(code_body));

int served_file = -1;  // a dispatch function has no context

void dispatch(svc_req* request, SVCXPRT* transport) {
  static std::vector<std::byte> data(MiB);
  Body body{.payload = reinterpret_cast<char*>(data.data())};
  if (!svc_getargs(transport, body_codec, &body) || body.size > data.size())
    return svcerr_decode(transport);
  const auto operation = static_cast<Operation>(request->rq_proc);
  perform(served_file, {operation, body.offset, Extent(data).first(body.size)});
  body.payload_size = operation == Operation::read ? body.size : 0;
  svc_sendreply(transport, body_codec, &body);
}

void serve_tirpc(int socket, const std::filesystem::path& path) {
  const io::FileDescriptor file = open_for_io(path);
  served_file = file.get();
  if (svc_reg(svc_fd_create(socket, record_buffer, record_buffer), tirpc_program, version, dispatch,
              nullptr))
    svc_run();
}

class Tirpc final : public Contender {
 public:
  explicit Tirpc(const std::filesystem::path& file)
      : server_([&] { serve_tirpc(pair_.server.get(), file); }) {
    pair_.server = {};
    const netbuf address{sizeof pair_.address, sizeof pair_.address, &pair_.address};
    client_.reset(clnt_vc_create(pair_.client.get(), &address, tirpc_program, version,
                                 record_buffer, record_buffer));
    if (!client_) throw std::runtime_error("libtirpc cannot connect");
  }

  pid_t server() const override { return server_.pid(); }
  void start(Io& io) override { queued_.push(&io); }

  void reap(std::vector<Io*>& ended) override {
    Io& io = *queued_.pop();
    const auto size = static_cast<u_int>(io.memory.size());
    Body body{io.offset, size, reinterpret_cast<char*>(io.memory.data()),
              io.operation == Operation::write ? size : 0};
    if (clnt_call(client_.get(), static_cast<rpcproc_t>(io.operation), body_codec, &body,
                  body_codec, &body, timeval{60}) != RPC_SUCCESS) {
      throw std::runtime_error(clnt_sperror(client_.get(), "libtirpc"));
    }
    ended.push_back(&io);
  }

 private:
  TcpPair pair_;
  Child server_;
  std::unique_ptr<CLIENT, void (*)(CLIENT*)> client_{nullptr,
                                                     [](CLIENT* client) { clnt_destroy(client); }};
  Fifo<Io*> queued_;
};

}  // namespace

std::unique_ptr<Contender> tirpc_contender(const std::filesystem::path& file) {
  return std::make_unique<Tirpc>(file);
}

}  // namespace keyhole::bench
