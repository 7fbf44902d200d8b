#pragma once

#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <system_error>

#include "keyhole/client/core/local_error.hpp"
#include "keyhole/registration/memory.hpp"

/// Blocking I/O on local files. Everything here throws LocalError.
namespace keyhole::tools {

/// Throws errno if `result` is negative, and otherwise returns it.
int check(int result);

/// Stops short only at the end of the file.
std::size_t read_all(int descriptor, Extent buffer);

void write_all(int descriptor, std::span<const std::byte> data);

mode_t current_umask();

/// Whether poll(2) finds one of `events`, or an error, without waiting.
bool is_ready(int descriptor, short events) noexcept;

/// The inherited descriptor that `path` stands for, if it leads to /dev/stdout or the like.
std::optional<int> descriptor_named_by(const std::string& path);

}  // namespace keyhole::tools
