#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

/// The two ways in which a name or a path may reach the kernel.
namespace keyhole::server {

/// A name that is one step down from a directory: not empty, "." or "..", and without a slash or a
/// NUL. Only these are given to the system calls that take a name.
class Name {
 public:
  /// Throws FsError, with `if_dot` for "." and "..".
  Name(std::string_view text, int if_dot);

  const std::string& text() const noexcept { return text_; }
  const char* c_str() const noexcept { return text_.c_str(); }

 private:
  std::string text_;
};

constexpr bool is_dot(std::string_view name) noexcept { return name == "." || name == ".."; }

/// Opens a path of any length with openat2(), beneath `directory`, with no symbolic link or mount
/// point on the way, so that the kernel itself keeps it inside. Sets errno on failure.
io::FileDescriptor open_beneath(int directory, const std::string& path,
                                std::uint64_t flags = O_PATH, std::uint64_t more_restrictions = 0);

/// Whether open_beneath() failed with `number` because the path leads to nothing.
constexpr bool leads_nowhere(int number) noexcept {
  return number == ENOENT || number == ENOTDIR || number == ELOOP || number == EXDEV;
}

}  // namespace keyhole::server
