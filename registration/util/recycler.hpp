#pragma once

#include <memory>
#include <vector>

#include "keyhole/registration/util/fifo.hpp"

namespace keyhole {

/// An object pool, which makes a new object only when none is spare. The longest idle goes out
/// first, so that an rkey held in an object is reused as late as possible.
template <class T>
class Recycler {
 public:
  /// `arguments` go to the constructor, if one is called.
  template <class... Arguments>
  T& take(Arguments&... arguments) {
    if (!spare_.empty()) return *spare_.pop();
    return *all_.emplace_back(std::make_unique<T>(arguments...));
  }

  void give_back(T& object) { spare_.push(&object); }

  std::size_t on_loan() const noexcept { return all_.size() - spare_.size(); }

 private:
  std::vector<std::unique_ptr<T>> all_;
  Fifo<T*> spare_;
};

}  // namespace keyhole
