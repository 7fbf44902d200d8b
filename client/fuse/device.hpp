#pragma once

#include "keyhole/client/cache/write_memory.hpp"
#include "keyhole/client/fuse/libfuse.hpp"

namespace keyhole::fuse {

/// Reads requests from /dev/fuse, in place of libfuse, so that the kernel copies the data of a
/// WRITE straight to the memory that it is sent from.
class RequestReader : NonMovable {
 public:
  /// The kernel's default limit, of 256 pages of 4 KiB.
  static constexpr std::size_t max_write = MiB;

  RequestReader(client::Session& home, client::DataLoops& loops);

  /// Returns a negative errno on failure. libfuse must not be left to read the data of a WRITE.
  int read(int device, fuse_buf& request);
  /// Of the request that was read last.
  client::WriteData take_write_data(std::size_t size) { return memory_.take(size); }

 private:
  client::WriteMemory memory_;
  Pages request_;
};

/// Writes libfuse's replies. Its context is the FileSystem.
fuse_custom_io device_io();

}  // namespace keyhole::fuse
