#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <variant>

#include "keyhole/rpcrdma/fabric/endpoint.hpp"

namespace keyhole::fabric::verbs {

/// The send side of a queue pair. It hands requests to the device in chains, keeps those that do
/// not fit until there is room, and signals only as often as it must to learn of that room.
class SendQueue : NonMovable {
 public:
  SendQueue(ibv_qp* qp, std::size_t depth, Counters& counters)
      : qp_(qp), depth_(depth), counters_(counters) {}

  void add(const Transfer& transfer) { backlog_.push(transfer); }
  void add(const KeyRequest& request);

  /// Requests that were added and have not been retired.
  std::size_t size() const noexcept { return backlog_.size() + posted_.size(); }

  /// Returns an errno, or 0. After an error the queue pair must be failed.
  int flush();

  /// Whether a completion is still due from the device.
  bool awaits_completion() const noexcept { return last_signalled_ > retired_; }

  bool awaits_invalidation() const noexcept { return last_invalidation_ > retired_; }

  /// Retires the request with this id and those before it. Calls `complete(completer, is_last)`.
  template <class Complete>
  void retire(std::uint64_t id, const Complete& complete) {
    while (retired_ < id && !posted_.empty()) complete(posted_.pop(), ++retired_ == id);
  }

  /// Calls `complete(completer)` for all that is left.
  template <class Complete>
  void abandon(const Complete& complete) {
    while (!posted_.empty()) complete(posted_.pop());
    while (!backlog_.empty()) complete(completer_of(backlog_.pop()));
    retired_ = last_signalled_;
  }

 private:
  using Request = std::variant<Transfer, KeyRequest>;
  static constexpr std::size_t chain_limit = 64;

  static Completer* completer_of(const Request& request);
  ibv_send_wr start_request(Completer* completer);
  int append(const Transfer& transfer);
  int append(const KeyRequest& request);
  int rebind_wide_window(const KeyRequest& request);
  int post_chain();

  ibv_qp* qp_;
  std::size_t depth_;
  Counters& counters_;
  Fifo<Request> backlog_;
  Fifo<Completer*> posted_;
  std::uint64_t retired_ = 0;  // ids count from 1
  std::uint64_t last_signalled_ = 0;
  std::uint64_t last_invalidation_ = 0;  // that has a completer

  std::array<ibv_send_wr, chain_limit> chain_{};
  std::array<ibv_sge, chain_limit> gather_lists_{};
  std::size_t chained_ = 0;
};

}  // namespace keyhole::fabric::verbs
