#pragma once

#include <dirent.h>

#include <cerrno>
#include <cstdint>
#include <memory>

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/server/vfs/fs_error.hpp"

namespace keyhole::server {

/// Reads a directory in the file system's own order. Its functions throw FsError.
class DirectoryReader {
 public:
  /// `directory` is open for reading. `offset` is 0, or the d_off of an entry.
  explicit DirectoryReader(io::FileDescriptor directory, std::uint64_t offset = 0) {
    require(offset == 0 || ::lseek(directory.get(), static_cast<off_t>(offset), SEEK_SET) >= 0,
            FsError::bad_cookie);
    stream_.reset(::fdopendir(directory.get()));
    check(stream_ ? directory.release() : -1);
  }

  int descriptor() const noexcept { return ::dirfd(stream_.get()); }

  /// Null at the end. The entry is valid until the next call.
  const dirent* next() {
    errno = 0;
    const dirent* entry = ::readdir(stream_.get());  // NOLINT(*-mt-unsafe): the stream is ours
    check(entry == nullptr && errno != 0 ? -1 : 0);
    return entry;
  }

 private:
  struct Close {
    void operator()(DIR* stream) const noexcept { ::closedir(stream); }
  };

  std::unique_ptr<DIR, Close> stream_;
};

}  // namespace keyhole::server
