#include "keyhole/rpcrdma/diagnostics/traffic/scratch_client.hpp"

#include <algorithm>
#include <bit>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/pin_budget.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"
#include "keyhole/rpcrdma/transport/requester.hpp"

namespace keyhole::diagnostics {
namespace {

// Both ends share this process's pin budget, so these take half the share that the NFS client does.
std::size_t scratch_pool_size() { return std::clamp(pin_budget::limit() / 4, 64 * KiB, 5 * MiB); }

std::size_t largest_payload() {
  return std::clamp(std::bit_floor(pin_budget::limit() / 16), page_size(), MiB);
}

transport::RequesterOptions towards(const ScratchServer& server,
                                    transport::RequesterOptions options) {
  options.fabric = server.fabric();
  options.pinning = server.pinning();
  return options;
}

struct ScratchCall final : rpc::Call {
  explicit ScratchCall(rpc::Client& sender) : client(sender) {}

  void start(std::coroutine_handle<> waiting, io::OperationId id) {
    task = waiting;
    operation = id;
    client.submit(*this);
  }

  void on_reply(rpc::Reply& reply) override {
    if (!result_payload.empty() && reply.take_payload() != total_size(result_payload))
      error = make_error(Errc::protocol_violation, "a read came back short");
    task.resume();
  }

  void on_failure(std::error_code failure) override {
    error = failure;
    task.resume();
  }

  rpc::Client& client;
  std::coroutine_handle<> task;
  std::error_code error;
};

}  // namespace

ScratchClient::ScratchClient(const ScratchServer& server, transport::RequesterOptions options)
    : pool_(scratch_pool_size()),
      client_(loop_.loop(), counters_,
              transport::rdma_connector(loop_.loop(), server.address(), registry_,
                                        towards(server, std::move(options)))) {}

io::Task<> ScratchClient::write(std::uint64_t offset, Extent memory) {
  return transfer(scratch_write, offset, memory);
}

io::Task<> ScratchClient::read(std::uint64_t offset, Extent memory) {
  return transfer(scratch_read, offset, memory);
}

void ScratchClient::expect_loss() { client_.set_recovery({.patience = std::chrono::seconds(20)}); }

io::Task<> ScratchClient::transfer(rpc::Procedure procedure, std::uint64_t offset, Extent memory) {
  const std::size_t most = largest_payload();
  io::TaskGroup calls(4);
  for (std::size_t done = 0; done < memory.size() && !calls.failed(); done += most) {
    const Extent part = memory.subspan(done, std::min(most, memory.size() - done));
    io::Task<> one = call(procedure, offset + done, part);
    co_await calls.spawn(std::move(one));
  }
  co_await calls.join();
}

io::Task<> ScratchClient::call(rpc::Procedure procedure, std::uint64_t offset, Extent memory) {
  ScratchCall request(client_);
  request.procedure = procedure;
  request.max_results = xdr::unit;
  request.arguments.resize(sizeof offset + xdr::unit);
  xdr::Writer arguments(request.arguments);
  arguments.u64(offset);
  arguments.u32(static_cast<std::uint32_t>(memory.size()));
  const bool writes = procedure.number == scratch_write.number;
  (writes ? request.argument_payload : request.result_payload) = Extents(&memory, 1);
  co_await io::suspend(request);
  throw_if(request.error);
}

}  // namespace keyhole::diagnostics
