#pragma once

#include <bit>

#include "keyhole/rpcrdma/nfs3/wire/procedures.hpp"
#include "keyhole/server/vfs/attributes.hpp"
#include "keyhole/server/vfs/fs_error.hpp"

/// Between the file layer's types and those of NFSv3.
namespace keyhole::server {

nfs3::Status status_of(const FsError& error) noexcept;
nfs3::Attributes to_wire(const Volume& volume, const struct stat& status) noexcept;
nfs3::WccData to_wire(const Volume& volume, const Wcc& wcc) noexcept;
AttributeUpdate from_wire(const nfs3::NewAttributes& attributes) noexcept;

inline nfs3::Verifier verifier_of(const Volume& volume) noexcept {
  return std::bit_cast<nfs3::Verifier>(volume.syncer.write_verifier());
}

}  // namespace keyhole::server
