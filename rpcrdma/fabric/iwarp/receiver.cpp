#include "keyhole/rpcrdma/fabric/iwarp/receiver.hpp"

#include <algorithm>

#include "keyhole/rpcrdma/io/os/send_batch.hpp"

namespace keyhole::fabric::iwarp {

Receiver::Receiver(soft::Endpoint& queues, Reads& reads, const MpaParameters& parameters)
    : queues_(queues),
      reads_(reads),
      inbound_reads_(parameters.inbound_reads),
      frames_(*this, parameters.crc) {}

std::span<iovec> Receiver::prepare(bool expect_bulk) {
  const std::span<iovec> pieces = frames_.prepare(expect_bulk || reads_.awaited_bulk > 0);
  if (pieces.empty()) fail(Violation::write_invalid_key);  // STag invalidated in mid-frame
  return pieces;
}

bool Receiver::commit(std::size_t size) {
  switch (frames_.commit(size)) {
    case FrameReader::Status::ok: return true;
    case FrameReader::Status::stopped: return false;
    case FrameReader::Status::bad_crc: return fail(Violation::bad_crc);
    case FrameReader::Status::malformed: return fail(Violation::malformed);
  }
  return false;
}

void Receiver::abandon() {
  if (receive_) queues_.complete({receive_->completer, Completion::Status::flushed});
  receive_.reset();
}

bool Receiver::on_frame(std::span<const std::byte> ulpdu) {
  heard_ = true;
  if (!SegmentHeader::is_tagged(ulpdu.front()) && ulpdu.size() < untagged_header_size) {
    return fail(Violation::malformed);
  }
  const SegmentHeader header = SegmentHeader::decode(ulpdu.data());
  const auto payload = ulpdu.subspan(header.size());
  if (!header.tagged && header.opcode == Opcode::terminate) {
    failure_ = terminated_error(payload);
    return false;
  }
  const Violation violation =
      header.tagged ? accept_tagged(header, payload) : accept_untagged(header, payload);
  return violation == Violation::none || fail(violation, ulpdu);
}

Extents Receiver::locate(const SegmentHeader& header, std::size_t done, std::size_t size) {
  const RemoteSlice named{header.key, static_cast<std::uint32_t>(size), header.offset};
  if (done == 0 && header.opcode == Opcode::write && !queues_.awaits_write(named)) return {};
  if (resolve_tagged(header, done, size) != Violation::none || target_.unverified) return {};
  return target_.pieces;
}

bool Receiver::on_placed(const SegmentHeader& header, std::size_t size, std::size_t buffered) {
  heard_ = true;
  queues_.counters().bytes_buffered += buffered;
  if (header.opcode != Opcode::read_response) return true;
  reads_.awaited.front().received += static_cast<std::uint32_t>(size);
  if (header.last) {
    const Reads::Awaited read = reads_.awaited.pop();
    if (read.sink.length >= io::zero_copy_threshold) --reads_.awaited_bulk;
    queues_.complete({read.completer});
  }
  return true;
}

// Sets target_ to where the payload's bytes from `done` to `size` go.
Violation Receiver::resolve_tagged(const SegmentHeader& header, std::size_t done,
                                   std::size_t size) {
  if (header.ddp_version != 1) return Violation::tagged_version;
  if (header.rdmap_version != 1) return Violation::rdmap_version;
  if (header.opcode == Opcode::write) {
    const RemoteSlice payload{.key = header.key, .address = header.offset};
    return write_violation(
        queues_.resolve(payload.subslice(done, size - done), Access::remote_write, target_));
  }
  if (header.opcode != Opcode::read_response || reads_.awaited.empty()) {
    return Violation::unexpected_opcode;
  }

  const Reads::Awaited& read = reads_.awaited.front();
  const std::size_t missing = read.sink.length - read.received;
  if (size != 0 && header.key != read.sink_key) return Violation::write_invalid_key;
  if (size > missing || (size != 0 && header.offset != read.received) ||
      (header.last && size != missing)) {
    return Violation::write_out_of_bounds;
  }
  target_.pieces.assign(1, read.sink.bytes().subspan(read.received + done, size - done));
  target_.unverified = false;
  return Violation::none;
}

Violation Receiver::accept_tagged(const SegmentHeader& header, std::span<const std::byte> payload) {
  const Violation violation = resolve_tagged(header, 0, payload.size());
  if (violation != Violation::none) return violation;
  if (!target_.copy_from(payload)) return Violation::write_out_of_bounds;
  on_placed(header, payload.size(), payload.size());
  return Violation::none;
}

Violation Receiver::accept_untagged(const SegmentHeader& header,
                                    std::span<const std::byte> payload) {
  if (header.ddp_version != 1) return Violation::untagged_version;
  if (header.rdmap_version != 1) return Violation::rdmap_version;
  if (header.opcode == Opcode::read_request) return accept_read_request(header, payload);
  if (header.opcode < Opcode::send || header.opcode > Opcode::send_solicited_invalidate) {
    return Violation::unexpected_opcode;
  }
  return accept_send(header, payload);
}

Violation Receiver::accept_send(const SegmentHeader& header, std::span<const std::byte> payload) {
  if (header.queue != Queue::send) return Violation::wrong_queue;
  if (header.sequence != next_send_) return Violation::wrong_sequence;
  if (header.offset != received_) return Violation::wrong_offset;
  if (!receive_) receive_ = queues_.take_receive();
  if (!receive_) return Violation::no_buffer;
  if (payload.size() > receive_->buffer.length - received_) return Violation::too_long;

  copy_bytes(payload, receive_->buffer.data + received_);
  received_ += static_cast<std::uint32_t>(payload.size());
  if (!header.last) return Violation::none;

  Completion completion{.completer = receive_->completer, .length = received_};
  if (header.opcode == Opcode::send_invalidate ||
      header.opcode == Opcode::send_solicited_invalidate) {
    if (queues_.invalidate(header.key) != soft::AccessError::none)
      return Violation::cannot_invalidate;
    completion.invalidated = header.key;
  }
  queues_.complete(completion);
  receive_.reset();
  received_ = 0;
  ++next_send_;
  return Violation::none;
}

Violation Receiver::accept_read_request(const SegmentHeader& header,
                                        std::span<const std::byte> payload) {
  if (header.queue != Queue::read_request) return Violation::wrong_queue;
  if (header.sequence != next_read_request_) return Violation::wrong_sequence;
  if (header.offset != 0) return Violation::wrong_offset;
  if (!header.last || payload.size() != ReadRequest::size) return Violation::malformed;
  if (reads_.owed.size() >= inbound_reads_) return Violation::no_buffer;

  const ReadRequest request = ReadRequest::decode(payload.data());
  const Violation violation =
      read_violation(queues_.resolve(request.source, Access::remote_read, target_));
  if (violation != Violation::none) return violation;
  reads_.owed.push(request);
  ++next_read_request_;
  return Violation::none;
}

bool Receiver::fail(Violation violation, std::span<const std::byte> segment) {
  failure_ = violation_error(violation);
  terminate_body_ = encode_terminate(violation, segment);
  return false;
}

}  // namespace keyhole::fabric::iwarp
