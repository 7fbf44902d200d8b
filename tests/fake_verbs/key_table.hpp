#pragma once

#include <cstdint>
#include <unordered_map>
#include <variant>
#include <vector>

namespace fake_verbs {

struct Region;
struct Window;

/// A device's keys. The upper 24 bits of a key select an entry, and its owner checks the low byte.
class KeyTable {
 public:
  using Owner = std::variant<Region*, Window*>;

  std::uint32_t issue(Owner owner, bool reuse);
  void revoke(std::uint32_t key, bool reuse);

  template <class T>
  T* find(std::uint32_t key) const {
    const auto entry = owners_.find(index_of(key));
    if (entry == owners_.end() || !std::holds_alternative<T*>(entry->second)) return nullptr;
    return std::get<T*>(entry->second);
  }

  static constexpr std::uint32_t index_of(std::uint32_t key) { return key >> 8; }

 private:
  std::unordered_map<std::uint32_t, Owner> owners_;
  std::vector<std::uint32_t> reusable_;
  std::uint32_t last_index_ = 0;
};

}  // namespace fake_verbs
