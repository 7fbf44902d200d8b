// The transport's own cost: calls to a service that does next to nothing, over `loop`.

#include <deque>

#include "keyhole/bench/peers/measurements.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/rpc/codec.hpp"
#include "keyhole/rpcrdma/transport/requester.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"

namespace keyhole::bench {
namespace {

constexpr std::uint32_t program = 0x20000002;
constexpr std::size_t depth = 32;

// Returns a payload of the size that it is asked for. Procedure 0 is NULL.
struct PayloadService final : rpc::Service {
  void serve(rpc::ServerCall& call) override {
    const std::size_t size = call.header().procedure.number;
    call.begin_results(xdr::unit + size);
    if (size != 0) call.put_payload(call.payload_room(size, 0));
    call.reply();
  }
};

struct Load {
  rpc::Client& client;
  bool stopping = false;
  std::size_t running = 0;
  std::uint64_t calls = 0;
  std::error_code failure;
};

class RepeatedCall final : public rpc::Call {
 public:
  RepeatedCall(Load& load, Extent memory) : load_(load), memory_(memory) {
    procedure = {program, 1, static_cast<std::uint32_t>(memory.size())};
    max_results = xdr::unit;
    if (!memory.empty()) result_payload = Extents(&memory_, 1);
    ++load.running;
    load.client.submit(*this);
  }

 private:
  void on_reply(rpc::Reply& reply) override {
    if (!memory_.empty() && reply.take_payload() != memory_.size())
      return on_failure(errno_error(EIO));
    ++load_.calls;
    load_.stopping ? void(--load_.running) : load_.client.submit(*this);
  }
  void on_failure(std::error_code error) override {
    load_.failure = error;
    --load_.running;
  }

  Load& load_;
  Extent memory_;
};

double calls_per_second(std::size_t size, Duration time) {
  io::OwnedLoop loop;
  PayloadService service;
  rpc::Dispatcher dispatcher;
  dispatcher.add(program, 1, service);
  transport::RdmaServer server(loop.loop(), dispatcher, {});
  const io::Address address = server.listen(fabric::Kind::loop, io::Address::loopback());

  Counters counters;
  MemoryRegistry memory;
  const BufferPool pool(depth * 4 * KiB);
  const RegisteredMemory known(memory, pool);
  const transport::RequesterOptions options{
      .fabric = fabric::Kind::loop, .strategy = {"frwr"}, .always_chunk = true};
  rpc::Client client(loop.loop(), counters,
                     transport::rdma_connector(loop.loop(), address, memory, options), {});

  Load load{client};
  std::deque<RepeatedCall> calls;
  const TimePoint start = std::chrono::steady_clock::now();
  while (calls.size() < depth)
    calls.emplace_back(load, pool.memory().subspan(calls.size() * size, size));
  loop.run_until([&] { return load.running == 0; }, time);
  load.stopping = true;
  loop.run_until([&] { return load.running == 0; }, Duration::max());
  throw_if(load.failure);
  return static_cast<double>(load.calls) /
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

TransportRates measure_transport(const Settings& settings) {
  TransportRates rates;
  for (unsigned repetition = 0; repetition < settings.repetitions; ++repetition) {
    rates.null_calls.values.push_back(calls_per_second(0, settings.time()));
    rates.chunked_calls.values.push_back(calls_per_second(4 * KiB, settings.time()));
  }
  return rates;
}

}  // namespace keyhole::bench
