#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <unordered_map>
#include <utility>

namespace keyhole::server {

/// A map with approximate LRU eviction. It keeps two generations: when the young one has taken half
/// of the budget, the old one is dropped. So entries need no LRU list.
template <class Key, class Value, class Hash = std::hash<Key>>
class BoundedMap {
 public:
  /// The memory that a value holds outside itself.
  using Extra = std::size_t (*)(const Value&);

  explicit BoundedMap(std::size_t bytes, Extra extra = nullptr) : half_(bytes / 2), extra_(extra) {}

  std::size_t size() const noexcept { return young_.size() + old_.size(); }
  /// Whether a good deal more can be put in before anything is forgotten.
  bool has_room() const noexcept { return young_weight_ < half_ - (half_ / 8); }

  /// What is over a smaller budget is forgotten.
  void set_budget(std::size_t bytes) {
    if (bytes / 2 < half_ && !old_.empty()) old_ = {};
    half_ = bytes / 2;
    if (young_weight_ <= half_) return;
    young_ = {};
    young_weight_ = 0;
  }

  /// Counts as a use. The result is valid until the map is next called.
  const Value* find(const Key& key) {
    if (const auto found = young_.find(key); found != young_.end()) return &found->second;
    auto entry = old_.extract(key);
    return entry ? &put(key, std::move(entry.mapped())) : nullptr;
  }

  std::optional<Value> take(const Key& key) {
    auto entry = young_.extract(key);
    if (entry) young_weight_ -= weight_of(entry.mapped());
    if (!entry) entry = old_.extract(key);
    return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
  }

  const Value& put(const Key& key, Value value) {
    take(key);
    if (young_weight_ + weight_of(value) > half_) {
      old_ = std::exchange(young_, {});
      young_weight_ = 0;
    }
    const Value& stored = young_.emplace(key, std::move(value)).first->second;
    young_weight_ += weight_of(stored);
    return stored;
  }

 private:
  std::size_t weight_of(const Value& value) const {
    constexpr std::size_t bookkeeping = 40;  // the node's link, its bucket and malloc's header
    return sizeof(Key) + sizeof(Value) + bookkeeping + (extra_ != nullptr ? extra_(value) : 0);
  }

  std::size_t half_;
  Extra extra_;
  std::unordered_map<Key, Value, Hash> young_;
  std::unordered_map<Key, Value, Hash> old_;
  std::size_t young_weight_ = 0;
};

}  // namespace keyhole::server
