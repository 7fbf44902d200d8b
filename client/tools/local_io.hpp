#pragma once

#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <system_error>

#include "keyhole/registration/memory.hpp"

/// Blocking I/O on local files. Everything here throws LocalError.
namespace keyhole::tools {

/// A failure on this machine, where any other std::system_error is about the server's side.
class LocalError : public std::system_error {
 public:
  using std::system_error::system_error;
};

/// Throws errno if `result` is negative, and otherwise returns it.
int check(int result);

/// Stops short only at the end of the file.
std::size_t read_all(int descriptor, Extent buffer);

/// At `offset`, or else at the descriptor's own position.
void write_all(int descriptor, std::span<const std::byte> data,
               std::optional<std::uint64_t> offset);

/// Whether poll(2) finds one of `events`, or an error, without waiting.
bool is_ready(int descriptor, short events) noexcept;

/// The inherited descriptor that `path` stands for, if it leads to /dev/stdout or the like.
std::optional<int> descriptor_named_by(const std::string& path);

}  // namespace keyhole::tools
