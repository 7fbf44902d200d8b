#pragma once

#include <vector>

#include "keyhole/rpcrdma/tirpc/common.hpp"

namespace keyhole::tirpc {

/// Replaces `bytes` by the encoding of `object`, and returns whether the codec succeeded.
///
/// The codec runs once. Sizing first would run it twice, and some consume what they encode.
bool encode_into(std::vector<std::byte>& bytes, xdrproc_t codec, void* object) noexcept;

}  // namespace keyhole::tirpc
