#include "keyhole/rpcrdma/rpc/tcp/record_stream.hpp"

#include "keyhole/registration/error.hpp"

namespace keyhole::rpc {

RecordStream::RecordStream(io::EventLoop& loop, io::FileDescriptor socket, std::size_t max_record,
                           io::Poller& waker)
    : waker_(waker),
      socket_(std::make_unique<io::Socket>(loop, std::move(socket), [&waker] { waker.wake(); })),
      reader_(max_record) {}

std::optional<xdr::Bytes> RecordStream::receive() {
  if (failure_) return std::nullopt;
  std::optional<xdr::Bytes> record = reader_.next();
  if (!record && !reader_.too_long()) {
    const Extent room = reader_.room();
    iovec piece{room.data(), room.size()};
    std::error_code error;
    const std::size_t size = socket_->receive({&piece, 1}, error);
    if (error) fail(error);
    if (size == 0) return std::nullopt;
    waker_.wake();
    received_ += size;
    reader_.commit(size);
    record = reader_.next();
  }
  if (reader_.too_long()) {
    fail(make_error(Errc::message_too_large,
                    "the peer sent an oversized RPC record, or does not speak RPC over TCP"));
  }
  return record;
}

std::uint64_t RecordStream::add_record(Extents pieces) {
  const std::size_t size = total_size(pieces);
  io::store_big(batch_.extend(xdr::unit), static_cast<std::uint32_t>(size) | last_fragment);
  if (size < io::zero_copy_threshold) {
    gather(pieces, batch_.extend(size));
  } else {
    for (const Extent piece : pieces) batch_.refer(piece);
  }
  return batch_.added();
}

bool RecordStream::flush() {
  if (failure_) return false;
  if (batch_.empty()) return true;
  std::error_code error;
  batch_.consume(socket_->send(batch_.unsent(), error));
  if (error) fail(error);
  return batch_.empty();
}

void RecordStream::arm(bool wants_records) {
  if (failure_) return;
  if (wants_records) socket_->await_readable();
  if (!batch_.empty()) socket_->await_writable();
}

void RecordStream::fail(std::error_code reason) {
  if (failure_) return;
  failure_ = reason;
  if (resets_ && reason != std::errc::operation_canceled) socket_->reset_on_close();
  socket_.reset();
  waker_.wake();
}

}  // namespace keyhole::rpc
