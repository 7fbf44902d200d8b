#include "keyhole/client/tools/copy/errors.hpp"

#include <tuple>

#include "keyhole/registration/error.hpp"

namespace keyhole::tools {

// A writer can restore mtime, but not ctime. So a new ctime counts too, unless a change of the
// links, the mode or the owner explains it.
bool may_be_torn(const FileInfo& before, const FileInfo& after) noexcept {
  const auto rest = [](const FileInfo& file) {
    return std::tie(file.links, file.mode, file.uid, file.gid);
  };
  return before.size != after.size || before.modified != after.modified ||
         (before.changed != after.changed && rest(before) == rest(after));
}

std::error_code onto_source_error() {
  return explain(errno_error(EINVAL), "not copied: it would overwrite the source");
}

std::error_code changed_source_error() {
  return explain(errno_error(EAGAIN),
                 "it changed while it was being read; copy it again once nothing writes to it");
}

std::error_code special_source_error() {
  return explain(errno_error(EINVAL), "not copied: it is not a file, a folder or a symbolic link");
}

std::error_code special_target_error() {
  return explain(errno_error(EINVAL),
                 "not replaced: it is a FIFO, a socket or a device; remove it first");
}

std::error_code dangling_target_error() {
  return explain(errno_error(ENOENT),
                 "not written: it is a dangling symbolic link; remove it, or name its target");
}

std::error_code into_itself_error() {
  return explain(errno_error(EINVAL),
                 "cannot copy a folder into itself; choose a target outside it");
}

std::error_code unwritable_folder_error(std::error_code cause) {
  if (cause != std::errc::permission_denied) return cause;
  return explain(cause,
                 "its folder is not writable, and a file is replaced by renaming a complete copy "
                 "over it; make the folder writable");
}

}  // namespace keyhole::tools
