#pragma once

#include <array>
#include <optional>
#include <system_error>

#include "keyhole/rpcrdma/fabric/iwarp/reads.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/startup.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/terminate.hpp"
#include "keyhole/rpcrdma/fabric/soft/endpoint.hpp"
#include "keyhole/rpcrdma/io/os/send_batch.hpp"

namespace keyhole::fabric::iwarp {

/// The outbound half of an RDMAP stream: turns posted work requests, and Read Responses that are
/// due, into batches of frames. No I/O: its owner sends what prepare() returns, and calls commit().
class Sender : NonMovable {
 public:
  Sender(soft::Endpoint& queues, Reads& reads, const MpaParameters& parameters,
         std::size_t max_ulpdu);

  /// The bytes to send next; none if there is nothing to do, or on failure.
  std::span<iovec> prepare(std::error_code& error);
  void commit(std::size_t size);

  /// Whether the socket has yet to take all that was prepared.
  bool blocked() const noexcept { return !batch_.empty(); }

  void shrink() const noexcept { batch_.shrink(); }

  /// A Terminate frame; nothing if a frame is half sent, since that cannot be finished any more.
  std::span<iovec> prepare_terminate(std::span<const std::byte> body);
  /// The body of the Terminate that prepare()'s failure calls for; empty if none.
  std::span<const std::byte> terminate_body() const noexcept { return terminate_body_; }

  /// Completes all that was started as flushed.
  void abandon();

 private:
  struct Message {
    SegmentHeader header;
    Extent local;                       // the payload, unless `source` is set
    std::optional<RemoteSlice> source;  // for a Read Response
    std::size_t size = 0;
    std::size_t framed = 0;
    Completer* completer = nullptr;
  };

  // Memory that the batch refers to without a copy, until the stream has been sent as far as `end`.
  struct Loan {
    std::uint64_t end = 0;
    std::optional<RemoteSlice> source;
    Completer* completer = nullptr;
  };

  bool start_message(std::error_code& error);
  void start_transfer(const WorkRequest& transfer);
  Violation add_segment(Message& message);
  bool add_copied_frame(const SegmentHeader& header, std::size_t size);
  void add_lent_frame(const SegmentHeader& header, std::size_t size);
  Violation check_loans();

  soft::Endpoint& queues_;
  Reads& reads_;
  MpaParameters parameters_;
  std::size_t max_ulpdu_;
  io::SendBatch batch_;
  soft::Target payload_;
  soft::KeyPermutation sink_keys_;

  std::optional<Message> message_;
  std::array<std::byte, ReadRequest::size> read_request_{};
  Fifo<Loan> loans_;
  std::uint32_t next_send_ = 1;
  std::uint32_t next_read_request_ = 1;
  std::vector<std::byte> terminate_body_;
};

}  // namespace keyhole::fabric::iwarp
