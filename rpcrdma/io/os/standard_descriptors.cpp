#include "keyhole/rpcrdma/io/os/standard_descriptors.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "keyhole/registration/error.hpp"

namespace keyhole::io {

void reserve_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) >= 0) continue;
    // open() takes the lowest free number, which is this one.
    const int wrong_direction = descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY;
    if (::open("/dev/null", wrong_direction) < 0) throw_errno("/dev/null");
  }
}

}  // namespace keyhole::io
