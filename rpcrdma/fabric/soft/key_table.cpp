#include "keyhole/rpcrdma/fabric/soft/key_table.hpp"

#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::fabric::soft {
namespace {

constexpr std::uint32_t multiplier = 0x9E3779B1;
constexpr std::uint32_t inverse = 0x0E8B2F51;
static_assert(multiplier * inverse == 1);

constexpr unsigned slot_bits = 16;
constexpr std::size_t slot_count = std::size_t{1} << slot_bits;

// Its own inverse.
constexpr std::uint32_t fold(std::uint32_t value) noexcept { return value ^ (value >> 16U); }

}  // namespace

const char* to_string(AccessError refusal) noexcept {
  switch (refusal) {
    case AccessError::none: return "allowed";
    case AccessError::invalid_key: return "the key is not valid";
    case AccessError::wrong_connection: return "the key belongs to another connection";
    case AccessError::no_right: return "the key does not allow that operation";
    case AccessError::out_of_bounds: return "the access is outside the key's bounds";
  }
  return "unknown";
}

KeyPermutation::KeyPermutation()
    : inner_mask_(io::random_value<std::uint32_t>()),
      outer_mask_(io::random_value<std::uint32_t>()) {}

std::uint32_t KeyPermutation::apply(std::uint32_t plain) const noexcept {
  return fold((fold(fold(plain ^ inner_mask_) * multiplier) ^ outer_mask_) * multiplier);
}

std::uint32_t KeyPermutation::undo(std::uint32_t shuffled) const noexcept {
  return fold(fold((fold(shuffled) * inverse) ^ outer_mask_) * inverse) ^ inner_mask_;
}

AccessError KeyTable::Entry::check(RemoteSlice slice, Access wanted,
                                   QueuePairId through) const noexcept {
  if (scope != QueuePairId::any && scope != through) return AccessError::wrong_connection;
  if (!allows(access, wanted)) return AccessError::no_right;
  const std::uint64_t offset = slice.address - address;
  if (offset > length || slice.length > length - offset) return AccessError::out_of_bounds;
  return AccessError::none;
}

KeyTable::Entry* KeyTable::allocate(Kind kind) {
  if (free_.empty()) {
    if (entries_.size() == slot_count) return nullptr;
    entries_.push_back(std::make_unique<Entry>());
    entries_.back()->slot = static_cast<std::uint16_t>(entries_.size() - 1);
    free_.push(entries_.back().get());
  }
  Entry* entry = free_.pop();
  entry->kind = kind;
  return entry;
}

void KeyTable::free(Entry& entry) {
  entry.kind = Kind::free;
  entry.open = false;
  free_.push(&entry);
}

RemoteKey KeyTable::next_key(Entry& entry) noexcept {
  std::uint32_t key = 0;
  while (key == 0) {  // Linux reads 0 as "no rkey"
    key = shuffle_.apply((std::uint32_t{++entry.generation} << slot_bits) | entry.slot);
  }
  return RemoteKey{key};
}

KeyTable::Entry* KeyTable::find(RemoteKey key) const noexcept {
  const std::size_t slot = shuffle_.undo(static_cast<std::uint32_t>(key)) % slot_count;
  if (slot >= entries_.size()) return nullptr;
  Entry* entry = entries_[slot].get();
  return entry->open && entry->key == key ? entry : nullptr;
}

}  // namespace keyhole::fabric::soft
