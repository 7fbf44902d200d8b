#include "keyhole/rpcrdma/diagnostics/audit/probing_responder.hpp"

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/rpc/calls/message_codec.hpp"
#include "keyhole/rpcrdma/transport/wire/private_data.hpp"

namespace keyhole::diagnostics {

ProbingResponder::ProbingResponder(io::EventLoop& loop, std::unique_ptr<fabric::Endpoint> endpoint,
                                   std::uint64_t token)
    : token_(token), driver_(loop, std::move(endpoint), Duration::zero(), *this) {}

ProbingResponder::~ProbingResponder() { driver_.endpoint().disconnect(errno_error(ECANCELED)); }

void ProbingResponder::start(fabric::WorkRequest::Operation operation, RemoteSlice remote) {
  busy_ = true;
  driver_.endpoint().post({.operation = operation,
                           .local = data_region_.local(data().first(remote.length)),
                           .remote = remote,
                           .completer = this});
}

void ProbingResponder::send_stray_message() {
  transport::Header stray;
  stray.xid = rpc::Xid{~static_cast<std::uint32_t>(call_.xid)};
  send(stray);
}

void ProbingResponder::reply(bool invalidate) {
  call_.read_list.clear();
  send(call_, invalidate ? std::optional(segment_->key) : std::nullopt);
}

void ProbingResponder::send(const transport::Header& header, std::optional<RemoteKey> invalidate) {
  const LocalSlice buffer = buffers_->send_buffer(sent_++ % buffers_->credits());
  xdr::Writer out(buffer.bytes());
  header.encode(out);
  rpc::encode_success(out, header.xid);
  driver_.endpoint().post(
      {.local = buffer.subslice(0, out.written().size()), .invalidate = invalidate});
}

void ProbingResponder::on_ready() {
  fabric::Endpoint& endpoint = driver_.endpoint();
  data_region_ =
      Region(*endpoint.domain(), data(), Access::remote_write);  // a Read's sink on iWARP
  buffers_ = std::make_unique<transport::MessageBuffers>(*endpoint.domain(), 4,
                                                         transport::min_inline_size);
  receives_ =
      std::make_unique<transport::ReceiveRing>(endpoint, *buffers_, static_cast<Listener&>(*this));
  endpoint.establish(transport::PrivateData().encode());
}

void ProbingResponder::on_message(transport::ReceiveRing::Message& message) {
  xdr::Reader in(message.bytes());
  if (segment_ || call_.decode(in) != transport::Header::Verdict::good ||
      in.rest().size() < sizeof token_ ||
      xdr::Reader(in.rest().last(sizeof token_)).u64() != token_) {
    return;
  }
  if (!call_.read_list.empty()) segment_ = call_.read_list.front().slice;
  for (const transport::Chunk& chunk : call_.write_list()) {
    if (!chunk.empty()) segment_ = chunk.front();
  }
}

}  // namespace keyhole::diagnostics
