#pragma once

#pragma GCC visibility push(default)

namespace keyhole {

/// Base of objects that others point to: interfaces, callback targets and list nodes.
class NonMovable {
 public:
  NonMovable(const NonMovable&) = delete;
  NonMovable& operator=(const NonMovable&) = delete;

 protected:
  NonMovable() = default;
  ~NonMovable() = default;
};

}  // namespace keyhole

#pragma GCC visibility pop
