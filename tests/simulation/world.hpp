#pragma once

#include <list>
#include <random>

#include "support/virtual_loop.hpp"

namespace keyhole::test {

/// What the parts of one schedule share: the clock, the dice and the verdict.
struct World {
  explicit World(std::uint64_t seed) : random(seed) {}

  std::size_t below(std::size_t limit) { return random() % limit; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  Duration up_to(Duration most) { return Duration(below(static_cast<std::size_t>(most.count()))); }

  /// Whether to inject a fault here. They run out, so that a client that never gives up gets
  /// through.
  bool misfortune(std::size_t one_in) {
    if (faults_left == 0 || below(one_in) != 0) return false;
    --faults_left;
    return true;
  }

  void after(Duration delay, std::function<void()> action) {
    timers.emplace_back(loop, std::move(action)).expire_after(delay);
  }

  void require(bool holds, const std::string& otherwise) {
    if (!holds && violation.empty()) violation = otherwise;
  }

  std::mt19937_64 random;
  std::size_t faults_left = 0;
  std::string violation;  ///< the first
  VirtualLoop loop;
  std::list<Timer> timers;
};

/// Fills a buffer once it has been given back. No write ever carries it.
inline constexpr std::byte returned_mark{0xEE};
/// The unit of every offset and size, so that a model need not follow each byte.
inline constexpr std::size_t cell_size = 256;

}  // namespace keyhole::test
