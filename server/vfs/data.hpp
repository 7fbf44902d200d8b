#pragma once

#include "keyhole/registration/memory.hpp"
#include "keyhole/server/vfs/open_file.hpp"

/// Reading and writing an open file. Those that are not noexcept may block, and throw FsError.
namespace keyhole::server {

/// Reads less than `room` only at the end of the file.
std::size_t read_data(const OpenFile& file, std::uint64_t offset, Extent room);
/// Reads only from the page cache. Returns nothing if the first byte is not cached, or on failure.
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
