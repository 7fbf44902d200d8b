#pragma once

#include <cstdint>

#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/registration/counters.hpp"
#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "keyhole/rpcrdma/io/task.hpp"

namespace keyhole::diagnostics {

/// A scratch file at the other end of one RDMA connection.
class Store : NonMovable {
 public:
  /// The checks stay below this offset.
  static constexpr std::size_t capacity = 9 * MiB;

  virtual io::OwnedLoop& loop() = 0;
  /// Memory that the connection's strategy knows.
  virtual BufferPool& pool() = 0;
  /// How many it has made so far.
  virtual std::uint64_t connections() const = 0;

  /// These move all of `memory`, or throw.
  virtual io::Task<> write(std::uint64_t offset, Extent memory) = 0;
  virtual io::Task<> read(std::uint64_t offset, Extent memory) = 0;

  /// From now on, the calls on a connection that is lost must be sent again.
  virtual void expect_loss() {}

 protected:
  ~Store() = default;
};

}  // namespace keyhole::diagnostics
