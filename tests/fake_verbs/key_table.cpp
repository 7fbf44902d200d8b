#include "key_table.hpp"

namespace fake_verbs {

std::uint32_t KeyTable::issue(Owner owner, bool reuse) {
  constexpr std::uint32_t greatest_index = index_of(UINT32_MAX);
  while (reuse && !reusable_.empty()) {
    const std::uint32_t key = reusable_.back();
    reusable_.pop_back();
    if (owners_.emplace(index_of(key), owner).second) return key;
  }
  do {
    last_index_ = last_index_ % greatest_index + 1;
  } while (!owners_.emplace(last_index_, owner).second);
  // The low byte varies, so that nothing can come to rely on its first value.
  return last_index_ << 8 | (last_index_ * 37 & 0xff);
}

void KeyTable::revoke(std::uint32_t key, bool reuse) {
  owners_.erase(index_of(key));
  if (reuse) reusable_.push_back(key);
}

}  // namespace fake_verbs
