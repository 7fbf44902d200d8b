#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "keyhole/rpcrdma/nfs3/types.hpp"

namespace keyhole::server {

/// One file, for as long as it exists. The generation tells it from others that had its inode.
struct FileId {
  std::uint64_t inode = 0;
  std::uint64_t generation = 0;

  /// Of the file that `descriptor` is open on, even with O_PATH.
  static FileId of(int descriptor, std::uint64_t inode);

  friend bool operator==(const FileId&, const FileId&) = default;

  struct Hash {
    std::size_t operator()(const FileId& id) const noexcept { return id.inode ^ id.generation; }
  };
};

/// Makes file handles that only this object can have made: a format number, the export, the inode,
/// its generation, and a SipHash-128 of those under a random key.
class HandleSealer {
 public:
  explicit HandleSealer(std::uint32_t export_id);

  nfs3::FileHandle seal(FileId id) const noexcept;
  /// Nothing, if the handle is not one of ours.
  std::optional<FileId> unseal(const nfs3::FileHandle& handle) const noexcept;

 private:
  std::uint32_t export_id_;
  std::array<unsigned char, 16> key_;
};

}  // namespace keyhole::server
