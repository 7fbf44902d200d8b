#pragma once

#include <algorithm>
#include <bitset>

#include "keyhole/registration/memory.hpp"
#include "simulation/world.hpp"

namespace keyhole::test {

/// What a file may hold, given only what its client has been told. Each write fills its cells with
/// a byte of its own.
class FileModel {
 public:
  struct Range {
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  explicit FileModel(std::size_t size) : cells_(size / cell_size) {}

  /// From now on it may have happened, whatever the client is told.
  void begin_write(Range range, std::uint8_t value) {
    for (Cell& cell : at(range)) {
      cell.visible.set(value);
      cell.after_crash.set(value);
      cell.unsynced.reset();
    }
  }
  void acknowledge_stable(Range range, std::uint8_t value) {
    for (Cell& cell : at(range)) cell.visible = cell.after_crash = Values().set(value);
  }
  void acknowledge_unstable(Range range, std::uint8_t value, bool crashed_meanwhile) {
    for (Cell& cell : at(range)) {
      if (!crashed_meanwhile) cell.visible = Values().set(value);
      cell.unsynced = value;
    }
  }
  /// With the outcome that the sync of the writes to `range` reported.
  void end_sync(Range range, bool lost) {
    for (Cell& cell : at(range)) {
      if (cell.unsynced && !lost) cell.visible = cell.after_crash = Values().set(*cell.unsynced);
      cell.unsynced.reset();
    }
  }
  void crash() {
    for (Cell& cell : cells_) cell.visible |= cell.after_crash;
  }

  bool allows(std::size_t offset, std::span<const std::byte> data) {
    for (const Cell& cell : at({offset, data.size()})) {
      const bool uniform = std::equal(data.begin() + 1, data.begin() + cell_size, data.begin());
      if (!uniform || !cell.visible.test(std::to_integer<std::size_t>(data.front()))) return false;
      data = data.subspan(cell_size);
    }
    return true;
  }

 private:
  using Values = std::bitset<256>;
  struct Cell {
    Values visible{1};  // zeros
    Values after_crash{1};
    std::optional<std::uint8_t> unsynced;
  };

  std::span<Cell> at(Range range) {
    return std::span(cells_).subspan(range.offset / cell_size, range.size / cell_size);
  }

  std::vector<Cell> cells_;
};

}  // namespace keyhole::test
