#pragma once

namespace keyhole::io {

/// For the start of main(). If descriptor 0, 1 or 2 is closed, the next file or socket would take
/// its number, and receive what is printed. This puts a placeholder there, whose use gives EBADF.
void reserve_standard_descriptors();

}  // namespace keyhole::io
