#include "keyhole/rpcrdma/fabric/verbs/queue_memory.hpp"

#include <algorithm>
#include <bit>

#include "keyhole/registration/memory.hpp"
#include "keyhole/rpcrdma/fabric/verbs/handles.hpp"

namespace keyhole::fabric::verbs {
namespace {

constexpr std::uint32_t fewest_sends = 16;

std::size_t ring_bytes(std::size_t entries, std::size_t entry_size) noexcept {
  return entries == 0 ? 0 : round_up(std::bit_ceil(entries * entry_size), page_size());
}

// mlx5 leaves room for a bind in every entry, and for the inline data and its length besides.
std::size_t send_entry_size(std::uint32_t inline_data) noexcept {
  constexpr std::size_t bind_size = 192;
  constexpr std::size_t block_size = 64;
  return round_up(bind_size + sizeof(std::uint32_t) + inline_data, block_size);
}

}  // namespace

std::size_t receive_queue_bytes(std::uint32_t receives) noexcept {
  constexpr std::size_t entry_size = 128;  // bnxt_re's
  return ring_bytes(receives, entry_size);
}

std::size_t pinned_bytes(const QueueSizes& sizes) noexcept {
  constexpr std::size_t completion_size = 64;
  const std::size_t doorbell_records = page_size();
  return ring_bytes(sizes.sends, send_entry_size(sizes.inline_data)) +
         receive_queue_bytes(sizes.receives) +
         ring_bytes(sizes.completions() + 1, completion_size) + doorbell_records;
}

PinCharge charge_queues(QueueSizes& sizes, IdlePins& idle_pins) {
  // Most of the pin budget is left for payloads, and for other connections.
  const auto too_large = [&] { return pinned_bytes(sizes) > pin_budget::available() / 8; };
  if (too_large()) idle_pins.release_all();
  if (too_large()) sizes.inline_data = 0;
  while (too_large() && sizes.sends / 2 >= fewest_sends) sizes.sends /= 2;

  PinCharge charge = PinCharge::take(pinned_bytes(sizes));
  if (!charge) {
    idle_pins.ask_others();  // for the next attempt
    throw_if(queue_memory_error());
  }
  return charge;
}

}  // namespace keyhole::fabric::verbs
