#include "fuzz/targets.hpp"
#include "keyhole/registration/region.hpp"
#include "keyhole/registration/window.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/receiver.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/sender.hpp"
#include "support/frames.hpp"
#include "support/virtual_loop.hpp"

namespace keyhole::test::fuzz {
namespace {

using namespace fabric::iwarp;

// Returns what follows the start-up frame, if there is one.
xdr::Bytes parse_startup(StartupFrame::Type type, xdr::Bytes input) {
  try {
    std::size_t size = 0;
    while (const std::size_t missing = missing_bytes(type, input.first(size))) {
      size += missing;
      if (size > input.size()) return input;
    }
    const StartupFrame frame = decode(type, input.first(size));
    require(decode(type, encode(frame)).private_data == frame.private_data,
            "a start-up frame can be sent again");
    const fabric::EndpointOptions options;
    const MpaParameters terms = agree(
        type == StartupFrame::Type::request ? make_reply(frame, options) : make_request(options, 2),
        frame, options);
    require(terms.outbound_reads <= options.outbound_reads, "the peer cannot raise the Read depth");
    return input.subspan(size);
  } catch (const std::system_error&) {
    return input;
  }
}

// Queues with no socket. Each piece of its memory is a heap block of its own, for ASan to guard.
class Victim final : public fabric::soft::Endpoint, Completer {
 public:
  explicit Victim(io::EventLoop& loop, Counters& counters) : Endpoint({}, {.counters = &counters}) {
    become_ready("iwarp", loop);
    std::error_code error;
    for (Bytes& memory : memory_)
      regions_.emplace_back(
          *domain(), Extent(memory),
          regions_.size() == 1 ? Access::remote_read : Access::local_write | Access::remote_write);
    fast_ = FastRegion(*domain(), error);
    keys = {
        regions_[0].remote(0, 0).key, regions_[1].remote(0, 0).key,
        fast_.map(*this, Extents(&fast_pages_, 1), Access::remote_write | Access::remote_read).key};
    run_next_key_request();
    for (const std::size_t index : {3U, 4U})
      post_receive(regions_[index].local(memory_[index]), *this);
    post({.operation = fabric::WorkRequest::Operation::read,
          .local = regions_[5].local(memory_[5]),
          .completer = this});
  }

  bool read_only_memory_is_intact() const { return memory_[1] == Bytes(memory_[1].size()); }

  std::vector<RemoteKey> keys;

 private:
  void establish(std::span<const std::byte> /*private_data*/) override {}
  void flush() override {}
  void arm() override {}
  void progress() override {}
  void on_disconnect() override {}
  std::optional<std::uint8_t> tos() const override { return std::nullopt; }
  void on_completion(const Completion& /*completion*/) override {}

  std::array<Bytes, 6> memory_{Bytes(300), Bytes(300), Bytes(300),
                               Bytes(300), Bytes(300), Bytes(100)};
  Extent fast_pages_{memory_[2]};
  std::vector<Region> regions_;
  FastRegion fast_;
};

// Keys are secret, so each that an input names stands for one of `keys`, or now and then for
// itself.
void substitute_keys(Extent stream, const std::vector<RemoteKey>& keys) {
  const auto substitute = [&](std::size_t offset) {
    if (offset + sizeof(RemoteKey) > stream.size()) return;
    const std::size_t index = io::load_big<std::uint32_t>(&stream[offset]) % (keys.size() + 1);
    if (index < keys.size())
      io::store_big(&stream[offset], static_cast<std::uint32_t>(keys[index]));
  };
  while (stream.size() >= length_field_size + untagged_header_size) {
    substitute(length_field_size + 2);
    if (SegmentHeader::decode(&stream[length_field_size]).opcode == Opcode::read_request)
      substitute(length_field_size + untagged_header_size + 16);
    stream = stream.subspan(
        std::min(frame_size(io::load_big<std::uint16_t>(stream.data())), stream.size()));
  }
}

}  // namespace

void mpa(xdr::Bytes input) {
  const unsigned choice = take_choice(input);
  input = parse_startup(
      (choice & 1U) != 0 ? StartupFrame::Type::request : StartupFrame::Type::reply, input);
  const bool crc = (choice & 2U) != 0;
  FrameCollector at_once;
  FrameCollector bit_by_bit;
  const auto status = at_once.feed(input, {SIZE_MAX}, false, crc);
  require(bit_by_bit.feed(input, {1 + (choice / 8)}, (choice & 4U) != 0, crc) == status &&
              bit_by_bit.payloads == at_once.payloads,
          "segmentation makes no difference");
}

void ddp(xdr::Bytes input) {
  const unsigned choice = take_choice(input);
  VirtualLoop loop;
  Counters counters;
  Victim victim(loop, counters);
  const MpaParameters terms{.crc = false, .inbound_reads = 2, .outbound_reads = 1};
  Reads reads;
  Sender sender(victim, reads, terms, 128);
  Receiver receiver(victim, reads, terms);
  const auto send_all = [&] {
    std::error_code error;
    for (const iovec& piece : sender.prepare(error)) sender.commit(piece.iov_len);
    return !error;
  };
  send_all();
  victim.keys.push_back(reads.awaited.front().sink_key);

  Bytes stream(input.begin(), input.end());
  substitute_keys(stream, victim.keys);
  for (xdr::Bytes rest = stream; !rest.empty() && send_all();) {
    const std::span<iovec> pieces = receiver.prepare((choice & 1U) != 0);
    if (pieces.empty() ||
        !receiver.commit(receive_into(pieces, rest, 1 + (choice * choice / 16)))) {
      require(static_cast<bool>(receiver.failure()), "a failure has a reason");
      break;
    }
  }
  require(victim.read_only_memory_is_intact(), "memory that is open only to Reads is not written");
}

}  // namespace keyhole::test::fuzz
