#pragma once

#include "keyhole/registration/memory.hpp"
#include "keyhole/server/vfs/open_file.hpp"

/// Reading and writing an open file. Those that are not noexcept may block, and throw FsError.
namespace keyhole::server {

/// The whole blocks around a range, since O_DIRECT reads nothing else.
class AlignedRange {
 public:
  /// Of the offset, the size and the memory. No disk in use has larger logical blocks.
  static constexpr std::size_t alignment = 4 * KiB;

  AlignedRange(std::uint64_t offset, Extent room) noexcept
      : room_(room), lead_(offset % alignment), start_(offset - lead_) {}

  std::uint64_t start() const noexcept { return start_; }
  std::size_t size() const noexcept { return round_up(lead_ + room_.size(), alignment); }
  /// Whether the blocks can be read straight into the room.
  bool fits_room() const noexcept {
    return size() == room_.size() &&
           reinterpret_cast<std::uintptr_t>(room_.data()) % alignment == 0;
  }
  /// Copies the range from what was read of the blocks, and returns how much of it there was.
  std::size_t copy_from(std::span<const std::byte> blocks) const noexcept;

 private:
  Extent room_;
  std::size_t lead_;
  std::uint64_t start_;
};

/// Reads less than `room` only at the end of the file.
std::size_t read_data(const OpenFile& file, std::uint64_t offset, Extent room);
/// On the loop. Reads only from the page cache. Returns nothing if the first byte is not cached or
/// not likely to be, or on failure.
std::optional<std::size_t> read_cached(const OpenFile& file, std::uint64_t offset,
                                       Extent room) noexcept;

/// A short write is not an error: the client sends the rest, and then learns the reason.
std::size_t write_data(const OpenFile& file, std::uint64_t offset, std::span<const std::byte> data,
                       std::optional<SyncScope> sync, Wcc& wcc);
/// An unstable write without impersonation, which may therefore run on an event loop. `status` is
/// the file's, and current. Returns nothing if write_data() is needed, or on failure.
std::optional<std::size_t> write_as_server(const OpenFile& file, const struct stat& status,
                                           std::uint64_t offset,
                                           std::span<const std::byte> data) noexcept;
/// Syncs the whole file, since Linux has no way to make only a range durable.
void commit_data(const OpenFile& file, Wcc& wcc);

}  // namespace keyhole::server
