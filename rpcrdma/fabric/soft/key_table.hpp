#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "keyhole/registration/keys.hpp"
#include "keyhole/registration/util/fifo.hpp"

namespace keyhole::fabric::soft {

/// Tells queue pairs apart, and is never reused.
enum class QueuePairId : std::uint64_t { any = 0 };

/// Why an access was not allowed.
enum class AccessError : std::uint8_t {
  none,
  invalid_key,
  wrong_connection,
  no_right,
  out_of_bounds
};

const char* to_string(AccessError refusal) noexcept;

/// A secret, reversible permutation of 32-bit numbers. It keeps rkeys from being sequential, but is
/// not a defence: what protects memory is the scope and the lifetime of an rkey.
class KeyPermutation {
 public:
  KeyPermutation();
  std::uint32_t apply(std::uint32_t plain) const noexcept;
  std::uint32_t undo(std::uint32_t shuffled) const noexcept;

 private:
  std::uint32_t inner_mask_;
  std::uint32_t outer_mask_;
};

/// The lkeys and rkeys of one protection domain, and the memory that each gives access to.
class KeyTable {
 public:
  enum class Kind : std::uint8_t { free, region, address_space, wide_key, narrow_key };

  struct Entry {
    Kind kind = Kind::free;
    bool open = false;
    Access access = Access::none;
    RemoteKey key{};
    QueuePairId scope = QueuePairId::any;
    std::uint64_t address = 0;  ///< of the first byte, as the peer names it
    std::uint64_t length = 0;
    std::vector<Extent> extents;

    Entry* parent = nullptr;          ///< of a bound window
    std::size_t windows = 0;          ///< bound to a region
    std::vector<std::uint32_t> pins;  ///< a region's slots in the domain's Pinner

    std::uint16_t slot = 0;
    std::uint16_t generation = 0;

    AccessError check(RemoteSlice slice, Access wanted, QueuePairId through) const noexcept;
  };

  /// A closed entry, or null if the table is full.
  Entry* allocate(Kind kind);
  void free(Entry& entry);

  /// A new rkey for `entry`, which differs from its last 65,534.
  RemoteKey next_key(Entry& entry) noexcept;

  /// The open entry that has `key`, or null.
  Entry* find(RemoteKey key) const noexcept;

  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& entry : entries_) visit(*entry);
  }

 private:
  KeyPermutation shuffle_;
  std::vector<std::unique_ptr<Entry>> entries_;
  Fifo<Entry*> free_;
};

}  // namespace keyhole::fabric::soft
