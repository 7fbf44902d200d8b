#include "keyhole/rpcrdma/fabric/iwarp/sender.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/mpa.hpp"
#include "keyhole/rpcrdma/io/endian.hpp"

namespace keyhole::fabric::iwarp {
namespace {

static_assert(largest_frame <= io::SendBatch::guaranteed_room);

// From this size a copy costs more than another piece for the kernel to gather.
constexpr std::size_t smallest_lent_frame = 8 * KiB;
// Writes the length field and the DDP header. Returns where the payload goes.
std::byte* write_prefix(std::byte* frame, const SegmentHeader& header, std::size_t ulpdu) {
  io::store_big(frame, static_cast<std::uint16_t>(ulpdu));
  header.encode(frame + length_field_size);
  return frame + length_field_size + header.size();
}

}  // namespace

Sender::Sender(soft::Endpoint& queues, Reads& reads, const MpaParameters& parameters,
               std::size_t max_ulpdu)
    : queues_(queues), reads_(reads), parameters_(parameters), max_ulpdu_(max_ulpdu) {}

std::span<iovec> Sender::prepare(std::error_code& error) {
  Violation violation = check_loans();
  while (violation == Violation::none && !batch_.full() && (message_ || start_message(error))) {
    violation = add_segment(*message_);  // NOLINT(*-unchecked-optional-access)
  }
  if (violation != Violation::none) {
    error = violation_error(violation);
    terminate_body_ = encode_terminate(violation, {});
  }
  return error ? std::span<iovec>() : batch_.unsent();
}

void Sender::commit(std::size_t size) {
  batch_.consume(size);
  while (!loans_.empty() && loans_.front().end <= batch_.sent()) {
    queues_.complete({loans_.pop().completer});
  }
}

std::span<iovec> Sender::prepare_terminate(std::span<const std::byte> body) {
  if (blocked()) return {};
  payload_.pieces.assign(1, as_source(body));
  payload_.unverified = false;
  add_copied_frame({.opcode = Opcode::terminate, .queue = Queue::terminate, .sequence = 1},
                   body.size());
  return batch_.unsent();
}

void Sender::abandon() {
  const auto flush = [&](Completer* completer) {
    queues_.complete({completer, Completion::Status::flushed});
  };
  while (!reads_.awaited.empty()) flush(reads_.awaited.pop().completer);
  while (!loans_.empty()) flush(loans_.pop().completer);
  if (message_) flush(message_->completer);
  message_.reset();
}

bool Sender::start_message(std::error_code& error) {
  // The peer is waiting for Read Responses, so only Sends go before them: a call that was held up
  // behind megabytes would leave the peer with nothing to ask for next.
  Fifo<WorkRequest>& transfers = queues_.transfers();
  if (!reads_.owed.empty() &&
      (transfers.empty() || transfers.front().operation != WorkRequest::Operation::send)) {
    const ReadRequest request = reads_.owed.pop();
    message_ = {.header = {.tagged = true,
                           .opcode = Opcode::read_response,
                           .key = request.sink.key,
                           .offset = request.sink.address},
                .source = request.source,
                .size = request.source.length};
    return true;
  }

  if (transfers.empty()) return false;
  if (transfers.front().operation == WorkRequest::Operation::read &&
      reads_.awaited.size() >= parameters_.outbound_reads) {
    if (parameters_.outbound_reads == 0) {
      error = make_error(Errc::protocol_violation, "the peer accepts no RDMA Reads (its IRD is 0)");
    }
    return false;
  }
  start_transfer(transfers.pop());
  return true;
}

void Sender::start_transfer(const WorkRequest& transfer) {
  Message& message = message_.emplace(Message{.local = transfer.local.bytes(),
                                              .size = transfer.local.length,
                                              .completer = transfer.completer});
  switch (transfer.operation) {
    case WorkRequest::Operation::send:
      message.header = {.opcode = transfer.invalidate ? Opcode::send_invalidate : Opcode::send,
                        .key = transfer.invalidate.value_or(RemoteKey{}),
                        .queue = Queue::send,
                        .sequence = next_send_++};
      break;
    case WorkRequest::Operation::write:
      message.header = {.tagged = true,
                        .opcode = Opcode::write,
                        .key = transfer.remote.key,
                        .offset = transfer.remote.address};
      break;
    case WorkRequest::Operation::read: {
      const RemoteKey sink_key{sink_keys_.apply(next_read_request_)};
      const std::uint32_t length = transfer.local.length;
      reads_.awaited.push({transfer.local, sink_key, 0, transfer.completer});
      if (length >= io::zero_copy_threshold) ++reads_.awaited_bulk;
      ReadRequest{{sink_key, length, 0}, transfer.remote}.encode(read_request_.data());
      message = {.header = {.opcode = Opcode::read_request,
                            .queue = Queue::read_request,
                            .sequence = next_read_request_++},
                 .local = read_request_,
                 .size = read_request_.size()};
      break;
    }
  }
}

Violation Sender::add_segment(Message& message) {
  SegmentHeader header = message.header;
  const std::size_t size = std::min(message.size - message.framed, max_ulpdu_ - header.size());
  header.offset += message.framed;
  header.last = message.framed + size == message.size;

  std::optional<RemoteSlice> source;
  if (message.source) {
    source = message.source->subslice(message.framed, size);
    const soft::AccessError refusal = queues_.resolve(*source, Access::remote_read, payload_);
    if (refusal != soft::AccessError::none) return read_violation(refusal);
  } else {
    payload_.pieces.assign(1, message.local.subspan(message.framed, size));
    payload_.unverified = false;
  }

  if ((message.size >= io::zero_copy_threshold || size >= smallest_lent_frame) &&
      !payload_.unverified && payload_.pieces.size() <= batch_.spare_references()) {
    add_lent_frame(header, size);
    if (source) loans_.push({.end = batch_.added(), .source = source});
  } else {
    if (!add_copied_frame(header, size)) return Violation::read_out_of_bounds;
    if (header.tagged) queues_.counters().bytes_buffered += size;
  }

  message.framed += size;
  if (header.last) {
    if (message.completer != nullptr) {
      loans_.push({.end = batch_.added(), .completer = message.completer});
    }
    message_.reset();
  }
  return Violation::none;
}

bool Sender::add_copied_frame(const SegmentHeader& header, std::size_t size) {
  const std::size_t ulpdu = header.size() + size;
  std::byte* const frame = batch_.extend(frame_size(ulpdu));
  std::byte* const payload = write_prefix(frame, header, ulpdu);
  if (!payload_.copy_to(payload)) return false;
  std::byte* const crc_field = std::fill_n(payload + size, padding_size(ulpdu), std::byte{0});
  FrameCrc crc(parameters_.crc);
  crc.add({frame, crc_field});
  crc.store(crc_field);
  return true;
}

void Sender::add_lent_frame(const SegmentHeader& header, std::size_t size) {
  const std::size_t ulpdu = header.size() + size;
  FrameCrc crc(parameters_.crc);
  std::byte* const prefix = batch_.extend(length_field_size + header.size());
  crc.add({prefix, write_prefix(prefix, header, ulpdu)});
  for (const Extent piece : payload_.pieces) {
    crc.add(piece);
    batch_.refer(piece);
  }
  std::byte* const padding = batch_.extend(trailer_size(ulpdu));
  std::byte* const crc_field = std::fill_n(padding, padding_size(ulpdu), std::byte{0});
  crc.add({padding, crc_field});
  crc.store(crc_field);
}

// An unsent Read Response must not outlive its source STag, even if the peer replies early.
Violation Sender::check_loans() {
  for (std::size_t index = 0; index < loans_.size(); ++index) {
    const std::optional<RemoteSlice>& source = loans_[index].source;
    if (!source) continue;
    const soft::AccessError refusal = queues_.resolve(*source, Access::remote_read, payload_);
    if (refusal != soft::AccessError::none) return read_violation(refusal);
    if (payload_.unverified) return Violation::read_out_of_bounds;
  }
  return Violation::none;
}

}  // namespace keyhole::fabric::iwarp
