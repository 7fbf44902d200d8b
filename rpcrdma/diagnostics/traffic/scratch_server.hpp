#pragma once

#include <atomic>
#include <future>
#include <thread>

#include "keyhole/registration/pages.hpp"
#include "keyhole/rpcrdma/diagnostics/site.hpp"
#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"

namespace keyhole::diagnostics {

/// Both take an offset and a length, and a write's payload follows them. A read's result is a
/// payload.
inline constexpr rpc::Procedure scratch_write{.program = 0x2000'4B48, .version = 1, .number = 1};
inline constexpr rpc::Procedure scratch_read{scratch_write.program, scratch_write.version, 2};

/// Serves one file in memory through the real responder, on a thread of its own. It takes
/// connections only from its own address.
class ScratchServer final : rpc::Service {
 public:
  /// While this lives, the next call stops the server's thread just before its reply.
  class Stall : keyhole::NonMovable {
   public:
    explicit Stall(ScratchServer& server);
    ~Stall();

    bool has_begun() const noexcept { return !server_.stalls_; }

   private:
    ScratchServer& server_;
    std::promise<void> end_;
  };

  /// Throws std::system_error.
  ScratchServer(const Site& site, std::optional<Pinning> pinning);
  ~ScratchServer();

  fabric::Kind fabric() const noexcept { return fabric_; }
  std::optional<Pinning> pinning() const noexcept { return pinning_; }
  const io::Address& address() const noexcept { return address_; }

 private:
  void serve(rpc::ServerCall& call) override;

  fabric::Kind fabric_;
  std::optional<Pinning> pinning_;
  Pages file_;
  std::future<void> end_of_stall_;
  std::atomic<bool> stalls_ = false;  // at the next call
  rpc::Dispatcher dispatcher_;
  io::OwnedLoop loop_;
  transport::RdmaServer server_;
  io::Address address_;
  std::jthread thread_;
};

}  // namespace keyhole::diagnostics
