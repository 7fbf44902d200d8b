#pragma once

#include <list>
#include <system_error>

#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/registration/region.hpp"

namespace keyhole {

/// Registered memory that belongs to one connection. It grows by slabs, so that a connection pins
/// only as much as its traffic needs, and gives empty slabs back when the pin budget runs short.
class Staging : NonMovable {
 public:
  struct Block {
    Buffer buffer;
    const Region* region = nullptr;
  };

  /// Asked before the staging memory grows to `capacity`, and told after it has shrunk to that.
  using Allowance = std::function<bool(std::size_t capacity)>;

  /// While `must_keep_one` returns true, the largest slab is kept even if the pin budget is short.
  Staging(ProtectionDomain& domain, Access access, std::size_t limit,
          bool (*must_keep_one)() = nullptr, Allowance allowance = {});

  /// Fails with Errc::busy at the limit, or Errc::pin_limit; returning blocks cures either.
  Block allocate(std::size_t size, std::error_code& error);
  /// Gives back the slabs that have nothing on loan.
  void release_idle(bool keep_largest = false);

 private:
  struct Slab {
    explicit Slab(std::size_t size) : pool(size, HugePages::off, BufferPool::Sharing::one_thread) {}
    BufferPool pool;
    Region region;
  };

  Slab* add_slab(std::size_t size, std::error_code& error);
  std::size_t capacity() const noexcept;
  bool may_hold(std::size_t bytes) const {
    return bytes <= limit_ && (!allowance_ || allowance_(bytes));
  }

  ProtectionDomain& domain_;
  Access access_;
  std::size_t limit_;
  Allowance allowance_;
  std::list<Slab> slabs_;
  IdlePins::Holder idle_pins_;
};

}  // namespace keyhole
