#include "keyhole/client/fuse/proc.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::fuse {

int proc_directory() {
  static const io::FileDescriptor directory(::open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC));
  return directory.get();
}

std::string read_proc(const std::string& path) {
  const io::FileDescriptor file(::openat(proc_directory(), path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = ::read(file.get(), block.data(), block.size())) > 0;)
    text.append(block.data(), static_cast<std::size_t>(size));
  return text;
}

}  // namespace keyhole::fuse
