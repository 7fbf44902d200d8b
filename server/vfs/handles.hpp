#pragma once

#include <array>
#include <optional>
#include <span>

#include "keyhole/server/vfs/os/file_key.hpp"
#include "keyhole/server/vfs/util/hashing.hpp"

namespace keyhole::server {

enum class ExportId : std::uint64_t {};

/// A file handle, which is the same in every version of NFS.
struct SealedHandle {
  std::span<const std::byte> bytes() const noexcept { return std::span(room).first(size); }

  std::array<std::byte, 64> room{};
  std::size_t size = 0;
};

/// Signs file handles with a MAC, so that clients cannot forge them. Clients keep handles across
/// restarts and upgrades, so their layout, which docs/server-state.md gives, must stay readable.
class HandleSealer {
 public:
  struct Contents {
    ExportId export_id{};
    FileKey file;
  };

  explicit HandleSealer(const HashKey& key) noexcept : key_(key) {}

  SealedHandle seal(const Contents& contents) const noexcept;
  /// Nothing, if the handle is not one of ours.
  std::optional<Contents> unseal(std::span<const std::byte> handle) const noexcept;

 private:
  HashKey key_;
};

}  // namespace keyhole::server
