#include "fuzz/targets.hpp"
#include "keyhole/rpcrdma/fabric/verbs/probe_record.hpp"
#include "keyhole/rpcrdma/rpc/calls/message_codec.hpp"
#include "keyhole/rpcrdma/rpc/tcp/record_reader.hpp"
#include "keyhole/rpcrdma/transport/wire/header.hpp"
#include "support/echo_rig.hpp"
#include "support/raw_peer.hpp"

namespace keyhole::test::fuzz {
namespace {

using transport::Header;

void settle(io::OwnedLoop& loop) {
  for (int pass = 0; pass < 5; ++pass) loop.poll();
}

// XIDs and keys are secret, so `mend` puts real ones into a header that decodes.
template <class Mend>
Bytes mended(xdr::Bytes input, const Mend& mend) {
  Bytes message(input.begin(), input.end());
  Header header;
  xdr::Reader in(input);
  if (header.decode(in) != Header::Verdict::good) return message;
  require(header.size() == input.size() - in.rest().size(),
          "a header is as long as it was on the wire");
  mend(header, Extent(message).subspan(header.size()));
  xdr::Writer out(message);
  header.encode(out);
  return message;
}

}  // namespace

void call_header(xdr::Bytes input) {
  EchoRig rig(loop_fabric(), options_for(loop_fabric()));
  RawPeer peer(rig.loop,
               fabric::connect(fabric::Kind::loop, rig.loop.loop(), rig.address,
                               {.counters = &rig.counters}),
               {});
  peer.await_established();
  // The input is its own chunks too, so that a Long Call can be a good one.
  Bytes memory(input.begin(), input.end());
  memory.resize(32 * KiB);
  const RemoteSlice open = peer.keep(memory, Access::remote_read | Access::remote_write).remote;
  peer.send(mended(input, [&](Header& header, Extent /*body*/) {
    for (transport::ReadSegment& segment : header.read_list) segment.slice.key = open.key;
    const auto open_all = [&](transport::Chunk& chunk) {
      for (RemoteSlice& segment : chunk) segment.key = open.key;
    };
    std::ranges::for_each(header.write_list(), open_all);
    if (header.reply_chunk() != nullptr) open_all(*header.reply_chunk());
  }));
  settle(rig.loop);
  require(peer.unread() <= 1, "a call has one reply at most");
  if (peer.unread() == 0) return;
  const Bytes reply = peer.receive().bytes;
  xdr::Reader in(reply);
  require(
      reply.size() <= transport::min_inline_size && Header().decode(in) == Header::Verdict::good,
      "a reply is well formed, and fits");
}

void reply_header(xdr::Bytes input) {
  const unsigned choice = take_choice(input);
  ClientRig rig;
  Counters counters;
  std::optional<RawPeer> peer;
  const auto listener = fabric::listen(
      fabric::Kind::loop, rig.loop.loop(), io::Address::loopback(), {.counters = &counters},
      [&](auto endpoint) { peer.emplace(rig.loop, std::move(endpoint), bytes_of({true})); });
  rig.connect(listener->address(),
              options_for(loop_fabric(), (choice & 1U) != 0 ? "frwr" : "bounce"));
  EchoCall call((choice & 2U) != 0 ? 2000 : 3, (choice & 4U) != 0 ? 2000 : 0);
  rig.client->submit(call);
  require(rig.await([&] { return peer.has_value(); }), "the client connects");

  const Bytes sent = peer->receive().bytes;
  xdr::Reader in(sent);
  Header offered;
  offered.decode(in);
  const bool invalidates = (choice & 8U) != 0 && !offered.write_list().empty();
  peer->send(mended(input,
                    [&](Header& header, Extent body) {
                      header.xid = offered.xid;
                      xdr::Writer(body).u32(static_cast<std::uint32_t>(offered.xid));
                    }),
             invalidates ? std::optional(offered.write_list()[0][0].key) : std::nullopt);
  settle(rig.loop);
  rig.client->close();
  require(call.endings == 1, "a call ends once");
  require(rig.counters.registrations == rig.counters.deregistrations, "nothing stays registered");
}

void rpc_records(xdr::Bytes input) {
  const std::size_t step = 1 + take_choice(input);
  constexpr std::size_t limit = 1000;
  rpc::RecordReader reader(limit);
  while (!input.empty() && !reader.too_long()) {
    const Extent room = reader.room();
    require(!room.empty(), "there is room to read into");
    const std::size_t size = std::min({step, room.size(), input.size()});
    std::ranges::copy(input.first(size), room.begin());
    input = input.subspan(size);
    reader.commit(size);
    while (const std::optional<xdr::Bytes> next = reader.next()) {
      require(next->size() <= limit, "a record keeps to the limit");
      const Bytes record(next->begin(), next->end());
      xdr::Reader as_call(record);
      xdr::Reader as_reply(record);
      rpc::CallHeader header;
      const bool is_call = rpc::decode_call_header(as_call, header) == rpc::CallVerdict::good;
      const bool is_reply = !rpc::decode_reply_header(as_reply, header.xid);
      require(!(is_call && is_reply) && header.identity.group_count <= rpc::Identity::max_groups,
              "a header is one thing, and in bounds");
    }
  }
}

void probe_record(xdr::Bytes input) {
  using fabric::verbs::ProbeRecord;
  const ProbeRecord record = ProbeRecord::decode(input);
  const Bytes again = record.encode();
  require(record.identity.empty() || again.size() == input.size(), "only a whole record is taken");
  require(!record.findings || record.findings->cost >= Duration::zero(), "no cost is negative");
  require(ProbeRecord::decode(again).encode() == again, "a record can be written as it was read");
}

}  // namespace keyhole::test::fuzz
