#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <cstddef>

namespace keyhole::fabric::soft {

/// Copies through the kernel, so that an address that is not mapped, or not mapped for this, gives
/// false instead of a signal.
inline bool guarded_copy(std::byte* to, const std::byte* from, std::size_t size) noexcept {
  const iovec target{to, size};
  const iovec source{const_cast<std::byte*>(from), size};  // NOLINT(*-const-cast): only read
  return ::process_vm_readv(::getpid(), &target, 1, &source, 1, 0) == static_cast<ssize_t>(size);
}

}  // namespace keyhole::fabric::soft
