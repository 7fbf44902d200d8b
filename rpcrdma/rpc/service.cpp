#include "keyhole/rpcrdma/rpc/service.hpp"

#include <cstring>

namespace keyhole::rpc {

xdr::Writer& ServerCall::begin_results(std::size_t most) {
  results_ = xdr::Writer(reply_buffer(reply_header_size + most));
  encode_success(results_, header_.xid);
  rejected_ = false;
  return results_;
}

std::optional<xdr::Bytes> ServerCall::results() const noexcept {
  if (rejected_ || !results_.ok()) return std::nullopt;
  return results_.written().subspan(reply_header_size);
}

Extent ServerCall::payload_room(std::size_t size, std::size_t lead) noexcept {
  const Extent stream = results_.room();
  const Extent room =
      write_chunk_room().value_or(stream.subspan(std::min(lead + xdr::unit, stream.size())));
  if (size <= room.size()) return room.first(size);
  results_.fail();
  return {};
}

void ServerCall::put_payload(xdr::Bytes payload) noexcept {
  results_.u32(static_cast<std::uint32_t>(payload.size()));
  const std::optional<Extent> chunk = write_chunk_room();
  const Extent room = chunk.value_or(results_.room());
  if (payload.size() > room.size()) return results_.fail();
  if (!payload.empty() && payload.data() != room.data()) {
    std::memmove(room.data(), payload.data(), payload.size());
  }
  if (!chunk) results_.reserve(payload.size());
  on_payload(chunk ? payload.size() : 0);
}

void ServerCall::reject(Rejection rejection, VersionRange versions) {
  results_ = xdr::Writer(reply_buffer(max_reply_header_size));
  encode_rejection(results_, header_.xid, rejection, versions);
  rejected_ = true;
}

void Dispatcher::add(std::uint32_t program, std::uint32_t version, Service& service) {
  programs_[program][version] = &service;
}

void Dispatcher::dispatch(ServerCall& call, xdr::Bytes message, bool reduced) const {
  const auto refuse = [&](Rejection rejection, VersionRange versions = {}) {
    call.reject(rejection, versions);
    call.reply();
  };

  call.arguments_ = xdr::Reader(message);
  call.results_.fail();  // so that a service that forgets its results cannot send the last ones
  switch (decode_call_header(call.arguments_, call.header_)) {
    case CallVerdict::good: break;
    case CallVerdict::not_a_call: return call.reply();
    case CallVerdict::rpc_mismatch: return refuse(Rejection::rpc_mismatch);
    case CallVerdict::bad_credential: return refuse(Rejection::bad_credential);
  }

  const Procedure& procedure = call.header_.procedure;
  const auto program = programs_.find(procedure.program);
  if (program == programs_.end()) return refuse(Rejection::program_unavailable);
  const auto& versions = program->second;
  const auto version = versions.find(procedure.version);
  if (version == versions.end()) {
    return refuse(Rejection::program_mismatch, {versions.begin()->first, versions.rbegin()->first});
  }

  Service& service = *version->second;
  if (reduced && !service.takes_payload(procedure.number)) return call.reply();
  service.serve(call);
}

}  // namespace keyhole::rpc
