#pragma once

#include <memory>

#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/registration/strategy.hpp"
#include "keyhole/rpcrdma/diagnostics/audit/probing_responder.hpp"
#include "keyhole/rpcrdma/diagnostics/site.hpp"
#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/rpc/client.hpp"

namespace keyhole::diagnostics {

/// A fresh connection from the real requester to a ProbingResponder, which holds one unanswered
/// call. The call's buffer starts in mid-page, with canary bytes all round it.
///
/// An access names local memory, and uses the call's rkey at that memory's offset from the buffer.
/// It returns whether it was honoured, and throws std::system_error if it cannot tell.
class AuditFixture final : rpc::Call {
 public:
  /// Who invalidates the call's rkey: the client, or the server by Send with Invalidate.
  enum class Revoker : std::uint8_t { client, server };

  AuditFixture(const Site& site, const StrategyType& strategy, Direction direction, Revoker revoker,
               Duration timeout);
  ~AuditFixture();

  Extent io() const noexcept { return pool_.memory().subspan(page_size() + 1000, 1000); }
  Extent byte_before() const noexcept { return {io().data() - 1, 1}; }
  Extent byte_after() const noexcept { return {io().data() + io().size(), 1}; }
  Extent far_in_the_pool() const noexcept { return pool_.memory().last(1); }
  Extent never_registered() const noexcept { return stray_.bytes().first(1); }

  /// The control experiment: the legitimate access that the call asks for.
  bool control();
  bool write(Extent target);
  bool read(Extent source);
  /// Whether a write really changes `target`, whatever else it may hit.
  bool alters(Extent target);
  /// Through a second queue pair in the client's protection domain.
  bool write_on_second_connection(Extent target);
  /// By a second responder, which the client reaches as it would another server.
  bool write_as_other_server();

  /// Answers the call. Returns whether the buffer then holds what control() should have left in it.
  bool complete();
  void await_timeout();

 private:
  // Gives the other server an rkey of its own.
  struct OtherCall final : rpc::Call {
    void on_reply(rpc::Reply& /*reply*/) override {}
    void on_failure(std::error_code error) override { failure = error; }

    std::error_code failure;
  };

  std::unique_ptr<rpc::Client> send(rpc::Call& call, std::unique_ptr<ProbingResponder>& responder,
                                    const std::function<bool()>& has_ended);
  bool access(ProbingResponder& responder, fabric::WorkRequest::Operation kind, RemoteSlice slice);
  void on_reply(rpc::Reply& /*reply*/) override { outcome_ = std::error_code(); }
  void on_failure(std::error_code error) override { outcome_ = error; }
  RemoteSlice remote(Extent memory) const;
  void await(const std::function<bool()>& done);

  Site site_;
  const StrategyType& strategy_;
  Duration timeout_;
  Direction direction_;
  Revoker revoker_;
  Counters counters_;
  Counters other_counters_;
  io::OwnedLoop loop_;
  BufferPool pool_{MiB};
  Pages stray_{1};
  MemoryRegistry registry_;
  RegisteredMemory known_{registry_, pool_};
  Extent payload_ = io();
  std::shared_ptr<ProtectionDomain> domain_;  // kept, to see if rkeys outlive the connection
  std::optional<std::error_code> outcome_;
  std::unique_ptr<ProbingResponder> responder_;
  std::unique_ptr<rpc::Client> client_;
};

}  // namespace keyhole::diagnostics
