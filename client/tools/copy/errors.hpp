#pragma once

#include <concepts>
#include <system_error>

#include "keyhole/client/file_info.hpp"
#include "keyhole/rpcrdma/io/task.hpp"

namespace keyhole::tools {

/// A failure to read what is being copied, where any other std::system_error is about its copy.
class SourceError : public std::system_error {
 public:
  using std::system_error::system_error;
};

/// These two turn the failure of a step into a SourceError.
template <class T>
io::Task<T> from_source(io::Task<T> step) {
  try {
    co_return co_await std::move(step);
  } catch (const std::system_error& failure) {
    throw SourceError(failure.code());
  }
}
template <std::invocable Step>
auto from_source(const Step& step) {
  try {
    return step();
  } catch (const std::system_error& failure) {
    throw SourceError(failure.code());
  }
}

/// Whether a file's contents may have changed between two looks at it.
bool may_be_torn(const FileInfo& before, const FileInfo& after) noexcept;

/// Why an entry is not copied.
std::error_code special_source_error();
std::error_code special_target_error();
std::error_code dangling_target_error();
std::error_code into_itself_error();
std::error_code onto_source_error();
std::error_code changed_source_error();
/// For an existing file that cannot be replaced, because its folder refuses a temporary file.
std::error_code unwritable_folder_error(std::error_code cause);

}  // namespace keyhole::tools
