#pragma once

#include <unistd.h>

#include <cstdint>
#include <optional>

#include "keyhole/registration/memory.hpp"

/// Blocking I/O on local files. Everything here throws std::system_error.
namespace keyhole::tools {

/// Throws errno if `result` is negative, and otherwise returns it.
int check(int result);

/// Stops short only at the end of the file.
std::size_t read_all(int descriptor, Extent buffer);

/// At `offset`, or else at the descriptor's own position.
void write_all(int descriptor, std::span<const std::byte> data,
               std::optional<std::uint64_t> offset);

}  // namespace keyhole::tools
