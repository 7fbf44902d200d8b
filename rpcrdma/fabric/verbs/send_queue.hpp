#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <variant>

#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/verbs/device.hpp"
#include "keyhole/rpcrdma/fabric/verbs/queue_memory.hpp"

namespace keyhole::fabric::verbs {

/// The send side of a QP. It posts work requests in chains, keeps a backlog of those that do not
/// fit, and signals only as many as it must to learn that there is room again.
class SendQueue : NonMovable {
 public:
  /// `options` must outlive it.
  SendQueue(Device& device, ibv_qp* qp, const QueueSizes& sizes, const EndpointOptions& options)
      : device_(device),
        options_(options),
        qp_(qp),
        depth_(sizes.sends),
        inline_data_(sizes.inline_data),
        counters_(*options.counters),
        signals_writes_(device.is_iwarp()) {}

  void add(const WorkRequest& transfer) { backlog_.push(transfer); }
  void add(const KeyRequest& request);

  /// Requests that were added and have not been retired.
  std::size_t size() const noexcept { return backlog_.size() + posted_.size(); }

  /// Returns an errno, or 0. After an error the queue pair must be failed.
  int flush();

  /// Whether a completion is still due from the device.
  bool awaits_completion() const noexcept { return signalled_ > 0; }

  bool awaits_invalidation() const noexcept { return last_invalidation_ > retired_; }

  /// Retires the request with this wr_id, and returns its completer. A Send may overtake a Read on
  /// siw, so a completion retires only the unsignalled requests before it.
  Completer* retire(std::uint64_t id);

  /// Calls `complete(completer)` for all that is left.
  template <class Complete>
  void abandon(const Complete& complete) {
    while (!posted_.empty()) complete(posted_.pop().completer);
    while (!backlog_.empty()) complete(completer_of(backlog_.pop()));
    signalled_ = last_invalidation_ = 0;
  }

 private:
  using Request = std::variant<WorkRequest, KeyRequest>;
  struct Posted {
    Completer* completer = nullptr;
    bool awaited = false;  // it is signalled, and its completion has not come
  };
  static constexpr std::size_t chain_limit = 64;

  static Completer* completer_of(const Request& request);
  ibv_send_wr start_request(Completer* completer, bool must_signal = false);
  int append(const WorkRequest& transfer);
  int append(const KeyRequest& request);
  int rebind_wide_window(const KeyRequest& request);
  int post_chain();
  int post_without_invalidation(ibv_send_wr* refused);

  Device& device_;
  const EndpointOptions& options_;
  ibv_qp* qp_;
  std::size_t depth_;
  std::uint32_t inline_data_;
  Counters& counters_;
  // siw lends an unsignalled Write's pages to TCP, and goes on reading them after later requests
  // have completed.
  bool signals_writes_;
  Fifo<Request> backlog_;
  Fifo<Posted> posted_;
  std::size_t signalled_ = 0;
  std::uint64_t retired_ = 0;  // ids count from 1
  std::uint64_t completed_ = 0;
  std::uint64_t last_signalled_ = 0;
  std::uint64_t last_invalidation_ = 0;  // the latest that has a completer

  std::array<ibv_send_wr, chain_limit> chain_{};
  std::array<ibv_sge, chain_limit> gather_lists_{};
  std::size_t chained_ = 0;
};

}  // namespace keyhole::fabric::verbs
