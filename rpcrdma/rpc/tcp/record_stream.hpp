#pragma once

#include <memory>

#include "keyhole/rpcrdma/io/loop/poller.hpp"
#include "keyhole/rpcrdma/io/os/send_batch.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"
#include "keyhole/rpcrdma/rpc/tcp/record_reader.hpp"

namespace keyhole::rpc {

/// A TCP connection that carries RPC records, and keeps the first reason for its failure.
class RecordStream : NonMovable {
 public:
  RecordStream(io::EventLoop& loop, io::FileDescriptor socket, std::size_t max_record,
               io::Poller& waker);

  /// Reads from the socket at most once. The record is valid until the next call.
  std::optional<xdr::Bytes> receive();
  /// A record that has been read already.
  std::optional<xdr::Bytes> next_buffered() noexcept { return reader_.next(); }

  std::uint64_t received() const noexcept { return received_; }
  /// Whether any received bytes have yet to be returned as a record.
  bool holds_data() const noexcept { return reader_.holds_data(); }

  /// Whether a record of `pieces` pieces can be added now.
  bool can_send(std::size_t pieces) const noexcept {
    return !batch_.full() && pieces <= batch_.spare_references();
  }
  /// Returns the position that sent() must reach before `pieces` may change.
  std::uint64_t add_record(Extents pieces);
  std::uint64_t sent() const noexcept { return batch_.sent(); }
  /// Returns whether all that was added has been sent.
  bool flush();

  void arm(bool wants_records);
  /// Gives back what memory it can. No record may be in use.
  void shrink() const noexcept {
    reader_.shrink();
    batch_.shrink();
  }

  /// Closes the socket, after which no memory is touched.
  void fail(std::error_code reason);
  /// Has fail() send a TCP reset, except on cancellation, so that a reconnect can reuse the source
  /// port at once.
  void reset_on_failure() noexcept { resets_ = true; }
  std::error_code failure() const noexcept { return failure_; }

  /// Valid only until the stream fails.
  io::Socket& socket() noexcept { return *socket_; }

 private:
  io::Poller& waker_;
  std::unique_ptr<io::Socket> socket_;
  RecordReader reader_;
  std::uint64_t received_ = 0;
  io::SendBatch batch_;
  std::error_code failure_;
  bool resets_ = false;
};

}  // namespace keyhole::rpc
