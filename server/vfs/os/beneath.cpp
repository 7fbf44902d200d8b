#include "keyhole/server/vfs/os/beneath.hpp"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include <climits>

#include "keyhole/server/vfs/fs_error.hpp"

namespace keyhole::server {

Name::Name(std::string_view text, int if_dot) {
  require(text.size() <= NAME_MAX, ENAMETOOLONG);
  require(!text.empty() && text.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos,
          EACCES);
  require(!is_dot(text), if_dot);
  text_ = text;
}

io::FileDescriptor open_beneath(int directory, const std::string& path, std::uint64_t flags,
                                std::uint64_t more_restrictions) {
  if (path.size() >= PATH_MAX) {
    const std::size_t cut = path.rfind('/', PATH_MAX - 1);
    const io::FileDescriptor part =
        open_beneath(directory, path.substr(0, cut), O_PATH, more_restrictions);
    if (!part) return {};
    return open_beneath(part.get(), path.substr(cut + 1), flags, more_restrictions);
  }
  const open_how how{
      .flags = flags | O_NOFOLLOW | O_CLOEXEC,
      .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV | more_restrictions};
  return io::FileDescriptor(
      static_cast<int>(::syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how)));
}

}  // namespace keyhole::server
