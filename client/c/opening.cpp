// The C API: finding and making files by their paths.

#include <sys/stat.h>

#include <filesystem>

#include "keyhole/client/c/handles.hpp"

namespace keyhole::client {
namespace {

// A slash at the end of a path says that it is a folder.
io::Task<File> find_at(Session& session, File folder, std::string path) {
  io::Task<File> finding =
      folder ? session.open_at(folder, path, FollowLink::yes) : session.open(path, FollowLink::yes);
  File found = co_await std::move(finding);
  if (path.ends_with('/') && found.type() != FileType::directory) throw_if(errno_error(ENOTDIR));
  co_return found;
}

io::Task<Entry> entry_for_new_file(Session& session, const File& folder, const std::string& path) {
  if (path.ends_with('/')) throw_if(errno_error(EISDIR));
  return entry_at(session, folder, path);
}

// Returns an empty File if the task fails with `expected`.
io::Task<File> attempt(io::Task<File> task, ServerStatus expected) {
  try {
    co_return co_await std::move(task);
  } catch (const std::system_error& failure) {
    if (failure.code() != expected) throw;
  }
  co_return File();
}

}  // namespace

std::filesystem::path without_trailing_slash(const std::filesystem::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

io::Task<Entry> entry_at(Session& session, File folder, std::string path) {
  const std::filesystem::path whole = without_trailing_slash(path);
  const std::string above = whole.parent_path();
  File directory = co_await find_at(session, folder, above);
  co_return Entry{std::move(directory), whole.filename()};
}

io::Task<File> open_file(Session& session, File folder, std::string path, unsigned flags,
                         std::uint32_t mode) {
  if (flags == (KEYHOLE_CREATE | KEYHOLE_EXCLUSIVE)) {
    const Entry entry = co_await entry_for_new_file(session, folder, path);
    co_return co_await session.create_exclusively(entry.directory, entry.name, mode);
  }
  if (flags == KEYHOLE_CREATE) {
    // Looking comes first, so that a file that is there can be opened on a read-only export.
    File file = co_await attempt(find_at(session, folder, path), ServerStatus::not_found);
    if (file) co_return file;
    const Entry entry = co_await entry_for_new_file(session, folder, path);
    io::Task<File> making = session.create(entry.directory, entry.name, mode, Prior::absent());
    file = co_await attempt(std::move(making), ServerStatus::exists);
    if (file) co_return file;
  } else if (flags != 0) {
    throw_if(explain(errno_error(EINVAL),
                     "the flags must be 0, or KEYHOLE_CREATE with or without KEYHOLE_EXCLUSIVE"));
  }
  co_return co_await find_at(session, folder, path);
}

io::Task<File> make_folders(Session& session, std::string path, std::uint32_t mode) {
  File folder = co_await attempt(session.open(path, FollowLink::yes), ServerStatus::not_found);
  if (!folder) {
    const std::string above = std::filesystem::path(path).parent_path();
    const std::string name = std::filesystem::path(path).filename();
    const File parent = co_await make_folders(session, above, mode | S_IWUSR | S_IXUSR);
    if (!name.empty() && name != "." && name != "..") {
      io::Task<File> making = session.make_directory(parent, name, mode, Prior::absent());
      co_await attempt(std::move(making), ServerStatus::exists);
    }
    folder = co_await session.open(path, FollowLink::yes);
  }
  if (folder.type() != FileType::directory) throw_if(errno_error(ENOTDIR));
  co_return folder;
}

}  // namespace keyhole::client
