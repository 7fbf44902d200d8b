#pragma once

#include <infiniband/verbs.h>

#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/verbs/domain.hpp"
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

  void add(const WorkRequest& transfer);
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
    while (!backlog_.empty()) complete(backlog_.pop().completer);
    signalled_ = last_invalidation_ = 0;
  }

 private:
  // Built where it is posted from. Its pointers are set only then, since the backlog may grow.
  struct Request {
    ibv_send_wr native{};
    ibv_sge gather{};
    Completer* completer = nullptr;
    WindowState* bound = nullptr;  // of a bind, or the unbind of a type 1 window
  };
  struct Posted {
    Completer* completer = nullptr;
    bool awaited = false;  // it is signalled, and its completion has not come
  };

  std::uint64_t next_id() const noexcept { return retired_ + posted_.size() + 1; }
  Request& append(ibv_wr_opcode opcode, Completer* completer);
  void note_posted(Request& request);
  int bind_wide_window();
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
  // rxe refuses stray fields. Copying this is faster than the string instruction that would clear
  // them.
  ibv_send_wr blank_{};
  Fifo<Request> backlog_;
  Fifo<Posted> posted_;
  std::size_t signalled_ = 0;
  std::uint64_t retired_ = 0;  // ids count from 1
  std::uint64_t completed_ = 0;
  std::uint64_t last_signalled_ = 0;
  std::uint64_t last_invalidation_ = 0;  // the latest that has a completer
};

}  // namespace keyhole::fabric::verbs
