#pragma once

#include "keyhole/rpcrdma/diagnostics/traffic/scratch_server.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/store.hpp"
#include "keyhole/rpcrdma/rpc/client.hpp"
#include "keyhole/rpcrdma/transport/requester_options.hpp"

namespace keyhole::diagnostics {

/// Reaches a ScratchServer through the real requester, on that server's fabric and with its
/// pinning.
class ScratchClient final : public Store {
 public:
  ScratchClient(const ScratchServer& server, transport::RequesterOptions options);

  io::OwnedLoop& loop() override { return loop_; }
  BufferPool& pool() override { return pool_; }
  std::uint64_t connections() const override { return counters_.connections; }
  io::Task<> write(std::uint64_t offset, Extent memory) override;
  io::Task<> read(std::uint64_t offset, Extent memory) override;
  void expect_loss() override;

  rpc::Client& rpc() noexcept { return client_; }

 private:
  io::Task<> transfer(rpc::Procedure procedure, std::uint64_t offset, Extent memory);
  io::Task<> call(rpc::Procedure procedure, std::uint64_t offset, Extent memory);

  Counters counters_;
  io::OwnedLoop loop_;
  BufferPool pool_;
  MemoryRegistry registry_;
  RegisteredMemory known_{registry_, pool_};
  rpc::Client client_;
};

}  // namespace keyhole::diagnostics
