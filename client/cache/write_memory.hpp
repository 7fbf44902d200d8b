#pragma once

#include "keyhole/client/cache/data_loop.hpp"
#include "keyhole/client/core/session_resources.hpp"

namespace keyhole::client {

/// Bytes to be written. If `keeper` is set they stay as they are while it lives, and need no copy.
struct WriteData {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> keeper{};
};

/// Registered memory that data to be written is received into, and stays in until it is stable. It
/// is filled a slab at a time, so consecutive writes lie side by side and can share one WRITE. A
/// slab counts against the write budget while any of its data is kept.
class WriteMemory : NonMovable {
 public:
  /// `least_room` is what room() must always have.
  WriteMemory(Session& home, DataLoops& loops, std::size_t least_room);
  ~WriteMemory();

  /// Where to receive the next data.
  Extent room();
  /// `size` bytes have been received. Small ones get no keeper, and last until the next room().
  WriteData take(std::size_t size);

 private:
  struct Slab;

  std::unique_ptr<Slab> make_slab() const;
  void give_back(std::unique_ptr<Slab> slab);

  Session& home_;
  DataLoops& loops_;
  WriteBudget& budget_;
  std::size_t least_room_;
  std::unique_ptr<Slab> unused_;  // the current slab, while none of it is kept
  std::weak_ptr<Slab> kept_;      // or else
  std::size_t filled_ = 0;
  std::vector<std::unique_ptr<Slab>> spare_;
  Timer free_spare_;
};

}  // namespace keyhole::client
