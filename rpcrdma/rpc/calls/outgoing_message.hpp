#pragma once

#include <vector>

#include "keyhole/registration/util/runs.hpp"
#include "keyhole/rpcrdma/rpc/call.hpp"
#include "keyhole/rpcrdma/rpc/calls/message_codec.hpp"

namespace keyhole::rpc {

/// The RPC message of a call, in each of the forms that transports send.
class OutgoingMessage {
 public:
  OutgoingMessage(const Call& call, const Credential& credential) noexcept
      : call_(call),
        credential_(call.credential != nullptr ? *call.credential : credential),
        header_size_(call_header_size(credential_)),
        payload_size_(total_size(call.argument_payload)) {}

  std::size_t payload_size() const noexcept { return payload_size_; }
  /// Without the payload and its padding.
  std::size_t reduced_size() const noexcept { return header_size_ + call_.arguments.size(); }
  std::size_t size() const noexcept { return reduced_size() + xdr::padded(payload_size_); }
  /// Counted from the start of the message.
  std::size_t payload_position() const noexcept {
    return header_size_ + call_.arguments_before_payload().size();
  }

  void encode_whole(xdr::Writer& out) const noexcept {
    if (payload_size_ == 0) return encode_reduced(out);
    encode_head(out);
    const Extent payload = out.reserve(payload_size_);
    if (out.ok()) gather(call_.argument_payload, payload.data());
    out.fixed_opaque(call_.arguments_after_payload());
  }

  void encode_reduced(xdr::Writer& out) const noexcept {
    encode_call_header(out, call_.xid(), call_.procedure, credential_);
    out.fixed_opaque(call_.arguments);
  }

  /// Appends the whole message to `runs` without copying the payload. The rest is encoded in
  /// `framing`, which must have size() - payload_size() bytes.
  void lay_out_around_payload(Extent framing, std::vector<Extent>& runs) const {
    xdr::Writer out(framing);
    encode_head(out);
    const Extent tail = out.room();
    copy_bytes(call_.arguments_after_payload(),
               std::fill_n(tail.data(), xdr::padding(payload_size_), std::byte{0}));
    append_run(runs, out.written());
    for (const Extent extent : call_.argument_payload) append_run(runs, extent);
    append_run(runs, tail);
  }

 private:
  void encode_head(xdr::Writer& out) const noexcept {
    encode_call_header(out, call_.xid(), call_.procedure, credential_);
    out.fixed_opaque(call_.arguments_before_payload());
  }

  const Call& call_;
  const Credential& credential_;
  std::size_t header_size_;
  std::size_t payload_size_;
};

}  // namespace keyhole::rpc
