#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <boost/intrusive/list_hook.hpp>

#include "keyhole/registration/clock.hpp"
#include "keyhole/registration/counters.hpp"
#include "keyhole/rpcrdma/io/operation_id.hpp"
#include "keyhole/rpcrdma/rpc/message.hpp"

namespace keyhole::rpc {
class CallTable;
}

#pragma GCC visibility push(default)

namespace keyhole::rpc {

/// The results of a call. They are valid only during Call::on_reply().
class Reply {
 public:
  /// Not part of the API. `placed` is what the server wrote to the call's Write chunk, if any.
  Reply(xdr::Reader results, Extents payload, std::optional<std::size_t> placed, Counters& counters)
      : results_(results), payload_(payload), placed_(placed), counters_(counters) {}

  xdr::Reader& results() noexcept { return results_; }

  /// Decodes the opaque that belongs in Call::result_payload, copying its bytes there if they came
  /// inline. Returns their number. Fails results() if the lengths disagree.
  std::size_t take_payload() noexcept;

 private:
  xdr::Reader results_;
  Extents payload_;
  std::optional<std::size_t> placed_;
  Counters& counters_;
};

/// One remote procedure call. Its owner fills it in, submits it, and must then leave it and its
/// payloads alone until exactly one of its functions is called. After that it may be reused.
///
/// A payload is the bytes of a variable-length opaque that is eligible for direct placement.
class Call : NonMovable {
 public:
  Procedure procedure;
  /// Replaces the client's own credential. Like the payloads, it must live until the call ends.
  const Credential* credential = nullptr;

  /// In XDR. They include the length of the argument payload, but not its bytes or padding.
  std::vector<std::byte> arguments;
  Extents argument_payload;
  /// Where in `arguments` the payload belongs, if not at the end.
  std::optional<std::size_t> payload_position;

  /// The most that the encoded results can take, without the result payload's bytes.
  std::size_t max_results = 0;
  Extents result_payload;

  /// If set, an RDMA connection first does what Client::switch_strategy() does with this name.
  std::string new_strategy;
  /// The ID by which Client::cancel() finds this call.
  io::OperationId operation{};

  /// For a non-idempotent call. Where a Recovery would retransmit it, it ends in on_lost() instead,
  /// and its owner may then pass it to Client::resubmit().
  bool resent_by_owner = false;

  virtual void on_reply(Reply& reply) = 0;
  virtual void on_failure(std::error_code error) = 0;
  virtual void on_lost(std::error_code reason) { on_failure(reason); }

  Xid xid() const noexcept { return xid_; }
  /// Whether the call was in flight on a lost connection. If so, it may have run twice.
  bool resent() const noexcept { return resent_; }
  /// After a failure that is a Rejection.
  const RejectionDetail& rejection_detail() const noexcept { return rejection_detail_; }

  /// These two are not part of the API.
  xdr::Bytes arguments_before_payload() const noexcept {
    return xdr::Bytes(arguments).first(payload_position.value_or(arguments.size()));
  }
  xdr::Bytes arguments_after_payload() const noexcept {
    return xdr::Bytes(arguments).subspan(arguments_before_payload().size());
  }

 protected:
  ~Call() = default;

 private:
  friend class CallTable;

  boost::intrusive::list_member_hook<> link_;
  Xid xid_{};
  RejectionDetail rejection_detail_;
  TimePoint deadline_;  // for the reply, or the end of the delay before a retry
  TimePoint give_up_at_;
  TimePoint sent_at_;
  Duration delay_{};
  bool resent_ = false;
  bool cancelled_ = false;
  bool is_barrier_ = false;
  Call* next_in_bucket_ = nullptr;
  std::size_t slot_ = 0;
};

}  // namespace keyhole::rpc

#pragma GCC visibility pop
