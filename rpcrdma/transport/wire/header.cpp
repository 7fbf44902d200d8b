#include "keyhole/rpcrdma/transport/wire/header.hpp"

#include "keyhole/rpcrdma/rpc/codec.hpp"

namespace keyhole::transport {
namespace {
constexpr std::size_t chunk_error_size = 20;
}

template <class Out>
void Header::write_to(Out& out) const noexcept {
  xdr::encode(out, xid, version, credits, type);
  if (type == MessageType::error) {
    xdr::encode(out, error);
    if (error == ErrorCode::version) xdr::encode(out, versions);
    return;
  }
  for (const ReadSegment& segment : read_list) xdr::encode(out, true, segment);
  xdr::encode(out, false);
  for (const Chunk& chunk : write_list()) xdr::encode(out, true, chunk);
  xdr::encode(out, false, has_reply_);
  if (has_reply_) xdr::encode(out, reply_);
}

[[gnu::flatten]] std::size_t Header::size() const noexcept {
  xdr::Sizer sizer;
  write_to(sizer);
  return sizer.size();
}

[[gnu::flatten]] void Header::encode(xdr::Writer& out) const noexcept {
  xdr::Writer cursor = out;  // as in xdr::encode()
  write_to(cursor);
  out = cursor;
}

[[gnu::flatten]] Header::Verdict Header::decode(xdr::Reader& in) {
  xdr::Reader cursor = in;
  const Verdict verdict = read_from(cursor);
  in = cursor;
  return verdict;
}

inline Header::Verdict Header::read_from(xdr::Reader& in) {
  const std::size_t length = in.rest().size();
  clear_chunks();
  xdr::decode(in, xid, version, credits, type);
  // RFC 8166 says to drop anything under 28 bytes, yet its own ERR_CHUNK is shorter.
  if (length < (type == MessageType::error ? chunk_error_size : minimal_header_size)) {
    return Verdict::too_short;
  }

  if (type == MessageType::error) {
    xdr::decode(in, error);
    if (error == ErrorCode::version) xdr::decode(in, versions);
    if (error != ErrorCode::version && error != ErrorCode::chunk) in.fail();
  } else if (version != protocol_version) {
    return Verdict::wrong_version;
  } else if (type == MessageType::message || type == MessageType::no_message) {
    decode_chunks(in);
  } else {
    in.fail();
  }
  return in.ok() ? Verdict::good : Verdict::malformed;
}

inline void Header::decode_chunks(xdr::Reader& in) {
  while (in.boolean()) xdr::decode(in, read_list.emplace_back());
  while (in.boolean()) {
    if (write_count_ == max_write_chunks) return in.fail();
    xdr::decode(in, add_write_chunk());
  }
  if (in.boolean()) xdr::decode(in, add_reply_chunk());
}

}  // namespace keyhole::transport
