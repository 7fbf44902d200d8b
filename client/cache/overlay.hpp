#pragma once

#include <cstdint>
#include <vector>

#include "keyhole/registration/memory.hpp"

namespace keyhole::client {

/// Written data that lies over one range of a file. The server may not have it yet, or may have
/// lost it in a restart, so a read takes it from here.
class Overlay {
 public:
  /// `least_file_size` is where all the written data ends.
  Overlay(std::uint64_t offset, std::size_t size, std::uint64_t least_file_size);

  /// Adds data that is older than all that has been added.
  void add_beneath(std::uint64_t offset, std::span<const std::byte> data);
  bool covers_all() const noexcept { return gaps_.empty(); }

  /// `range` has room for the whole range, and the server has filled `filled` bytes of it. Returns
  /// how many are filled now.
  std::size_t apply(Extent range, std::size_t filled) const noexcept;

 private:
  struct Gap {
    std::uint64_t start;
    std::uint64_t end;
  };
  struct Piece {
    std::size_t position;
    std::vector<std::byte> bytes;
  };

  std::uint64_t offset_;
  std::size_t least_size_;
  std::vector<Gap> gaps_;
  std::vector<Piece> pieces_;
};

}  // namespace keyhole::client
