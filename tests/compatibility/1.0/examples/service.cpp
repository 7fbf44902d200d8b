// service: an RPC program of your own, with both ends in this process. Small control messages go
// inline, and bulk data goes in chunks, on one connection. Neither end spins while it waits.

#include <iostream>
#include <keyhole/registration/error.hpp>
#include <keyhole/rpcrdma/io/asio_loop.hpp>
#include <keyhole/rpcrdma/rpc/codec.hpp>
#include <keyhole/rpcrdma/transport/requester.hpp>
#include <keyhole/rpcrdma/transport/responder.hpp>
#include <thread>

using namespace keyhole;

// A shelf that holds one blob:
//   unsigned SIZE(void)
//   void     PUT(opaque blob<>)   the blob is the call's payload
//   opaque<> GET(void)            the blob is the reply's payload
constexpr std::uint32_t program = 0x20000042;
constexpr std::uint32_t version = 1;
enum Procedure : std::uint8_t { size = 1, put = 2, get = 3 };

class Shelf final : public rpc::Service {
  // On the event loop. A service that may block would hand the call to a thread of its own.
  void serve(rpc::ServerCall& call) override {
    switch (call.header().procedure.number) {
      case size:
        xdr::encode(call.begin_results(xdr::unit), static_cast<std::uint32_t>(blob_.size()));
        break;
      case put: store(call); break;
      case get:
        call.begin_results(xdr::unit + xdr::padded(blob_.size()));
        call.put_payload(blob_);
        break;
      default: call.reject(rpc::Rejection::procedure_unavailable);
    }
    call.reply();
  }

  bool takes_payload(std::uint32_t procedure) const noexcept override { return procedure == put; }

  void store(rpc::ServerCall& call) {
    const xdr::Bytes blob = call.arguments().opaque();
    if (!call.arguments().ok()) return call.reject(rpc::Rejection::garbage_arguments);
    blob_.assign(blob.begin(), blob.end());
    call.begin_results(0);
  }

  std::vector<std::byte> blob_;
};

class ShelfServer {
 public:
  ShelfServer() {
    dispatcher_.add(program, version, shelf_);
    thread_ = std::jthread([this] { loop_.run(); });
  }
  ~ShelfServer() { loop_.stop(); }

  const io::Address& address() const { return address_; }

 private:
  Shelf shelf_;
  rpc::Dispatcher dispatcher_;
  io::OwnedLoop loop_;
  transport::RdmaServer server_{loop_.loop(), dispatcher_, {.poll = Duration::zero()}};
  io::Address address_ = server_.listen(fabric::Kind::iwarp, io::Address::loopback());
  std::jthread thread_;
};

class ShelfClient {
 public:
  explicit ShelfClient(const io::Address& server)
      : client_(
            loop_.loop(), counters_,
            transport::rdma_connector(loop_.loop(), server, memory_, {.poll = Duration::zero()})) {}

  std::size_t blob_size() {
    Call call(size);
    return run(call);
  }

  void put_blob(Extent blob) {
    Call call(put);
    xdr::encode_into(call.arguments, static_cast<std::uint32_t>(blob.size()));
    call.argument_payload = {&blob, 1};
    run(call);
  }

  std::size_t get_blob(Extent room) {
    Call call(get);
    call.result_payload = {&room, 1};
    return run(call);
  }

  const Counters& counters() const { return counters_; }

 private:
  struct Call final : rpc::Call {
    explicit Call(Procedure number) {
      procedure = {program, version, number};
      max_results = xdr::unit;
    }

    void on_reply(rpc::Reply& reply) override {
      if (procedure.number == size) result = reply.results().u32();
      if (procedure.number == get) result = reply.take_payload();
      outcome = reply.results().ok() ? std::error_code() : make_error(Errc::protocol_violation);
    }
    void on_failure(std::error_code error) override { outcome = error; }

    std::size_t result = 0;
    std::optional<std::error_code> outcome;
  };

  // With no time for polling, the loop sleeps in the kernel until something arrives. The client's
  // own timeout ends a call that gets no reply.
  std::size_t run(Call& call) {
    client_.submit(call);
    loop_.run_until([&] { return call.outcome.has_value(); }, Duration::max());
    throw_if(*call.outcome);
    return call.result;
  }

  io::OwnedLoop loop_;
  Counters counters_;
  MemoryRegistry memory_;
  rpc::Client client_;
};

int main() try {
  const ShelfServer server;
  ShelfClient client(server.address());

  std::vector<std::byte> blob(1'000'001);
  for (std::size_t index = 0; index < blob.size(); ++index) blob[index] = std::byte(index % 251);
  client.put_blob(blob);
  std::vector<std::byte> copy(client.blob_size());
  copy.resize(client.get_blob(copy));

  const Counters& counters = client.counters();
  std::cout << copy.size() << " bytes came back " << (copy == blob ? "whole" : "DAMAGED") << ": "
            << counters.connections << " connection, " << counters.calls << " calls, "
            << counters.read_chunks << " Read chunk, " << counters.write_chunks << " Write chunk\n";
  return copy == blob ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
