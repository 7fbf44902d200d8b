// The C API: the calls that block.

#include <sys/stat.h>

#include <filesystem>

#include "keyhole/client/c/handles.hpp"
#include "keyhole/client/core/types.hpp"

using namespace keyhole;
using namespace keyhole::client;

namespace {

struct Entry {
  File directory;
  std::string name;
  Prior prior;
};

Entry entry_at(keyhole_client* client, const char* text) {
  require_given(client, text);
  std::filesystem::path path(text);
  if (!path.has_filename()) path = path.parent_path();
  return {client->run(client->session.open(path.parent_path(), FollowLink::yes)), path.filename()};
}

// A slash at the end of a path says that it is a folder.
Entry existing_entry_at(keyhole_client* client, const char* text) {
  Entry entry = entry_at(client, text);
  const File file = client->run(client->session.lookup(entry.directory, entry.name));
  if (std::string_view(text).ends_with('/') && file.type() != FileType::directory)
    throw_if(errno_error(ENOTDIR));
  entry.prior = Prior::present(file);
  return entry;
}

// Returns an empty File if the task fails with `expected`.
File attempt(keyhole_client* client, io::Task<File> task, ServerStatus expected) {
  try {
    return client->run(std::move(task));
  } catch (const std::system_error& failure) {
    if (failure.code() != expected) throw;
    return {};
  }
}

File open_or_create(keyhole_client* client, const char* path, unsigned flags, std::uint32_t mode) {
  Session& session = client->session;
  if (flags == (KEYHOLE_CREATE | KEYHOLE_EXCLUSIVE)) {
    const Entry entry = entry_at(client, path);
    return client->run(session.create_exclusively(entry.directory, entry.name, mode));
  }
  if (flags == KEYHOLE_CREATE) {
    // Looking comes first, so that a file that is there can be opened on a read-only export.
    if (File found = attempt(client, session.open(path, FollowLink::yes), ServerStatus::not_found))
      return found;
    const Entry entry = entry_at(client, path);
    if (File made =
            attempt(client, session.create(entry.directory, entry.name, mode, Prior::absent()),
                    ServerStatus::exists))
      return made;
  } else if (flags != 0) {
    throw_if(explain(errno_error(EINVAL),
                     "the flags must be 0, or KEYHOLE_CREATE with or without KEYHOLE_EXCLUSIVE"));
  }
  return client->run(session.open(path, FollowLink::yes));
}

File make_folders(keyhole_client* client, const std::filesystem::path& path, std::uint32_t mode) {
  Session& session = client->session;
  File folder = attempt(client, session.open(path, FollowLink::yes), ServerStatus::not_found);
  if (!folder) {
    const File parent = make_folders(client, path.parent_path(), mode | S_IWUSR | S_IXUSR);
    const std::string name = path.filename();
    if (!name.empty() && name != "." && name != "..")
      attempt(client, session.make_directory(parent, name, mode, Prior::absent()),
              ServerStatus::exists);
    folder = client->run(session.open(path, FollowLink::yes));
  }
  if (folder.type() != FileType::directory) throw_if(errno_error(ENOTDIR));
  return folder;
}

}  // namespace

keyhole_attributes client::to_c(const FileAttributes& attributes) noexcept {
  const auto time = [](FileTime value) { return keyhole_time{value.seconds, value.nanoseconds}; };
  return {.mode = mode_of(attributes),
          .links = attributes.links,
          .uid = attributes.uid,
          .gid = attributes.gid,
          .size = attributes.size,
          .used = attributes.used,
          .inode = attributes.file_id,
          .accessed = time(attributes.accessed),
          .modified = time(attributes.modified),
          .changed = time(attributes.changed),
          .filesystem = attributes.filesystem_id,
          .device_major = attributes.device_major,
          .device_minor = attributes.device_minor};
}

int keyhole_open(keyhole_client* client, const char* path, unsigned flags, uint32_t mode,
                 keyhole_file** file) {
  return for_c([&] {
    require_given(client, path, file);
    const File found = open_or_create(client, path, flags, mode);
    // A new File, even for the export's root, so that a sync reports only this opener's losses.
    *file = new keyhole_file{*client, File(found.handle(), found.attributes())};
  });
}

void keyhole_close(keyhole_file* file) { delete file; }

int keyhole_stat(keyhole_file* file, keyhole_attributes* attributes) {
  return for_c([&] {
    require_given(file, attributes);
    *attributes = to_c(file->client.run(file->client.session.stat(file->file)));
  });
}

int keyhole_truncate(keyhole_file* file, uint64_t size) {
  return for_c([&] {
    require_given(file);
    file->client.run(file->client.session.set_attributes(file->file, {.size = size}));
  });
}

int keyhole_sync(keyhole_file* file) {
  return for_c([&] {
    require_given(file);
    file->client.run(file->client.session.sync(file->file));
  });
}

int keyhole_mkdir(keyhole_client* client, const char* path, uint32_t mode) {
  return for_c([&] {
    const Entry entry = entry_at(client, path);
    client->run(client->session.make_directory(entry.directory, entry.name, mode));
  });
}

int keyhole_mkdirs(keyhole_client* client, const char* path, uint32_t mode) {
  return for_c([&] {
    require_given(client, path);
    make_folders(client, std::filesystem::path(client->session.url().path) / path, mode);
  });
}

int keyhole_rmdir(keyhole_client* client, const char* path) {
  return for_c([&] {
    const Entry entry = entry_at(client, path);
    client->run(client->session.remove_directory(entry.directory, entry.name));
  });
}

int keyhole_unlink(keyhole_client* client, const char* path) {
  return for_c([&] {
    const Entry entry = existing_entry_at(client, path);
    client->run(client->session.remove(entry.directory, entry.name, entry.prior));
  });
}

int keyhole_rename(keyhole_client* client, const char* from, const char* to) {
  return for_c([&] {
    const Entry source = existing_entry_at(client, from);
    const Entry target = entry_at(client, to);
    if (std::string_view(to).ends_with('/') && source.prior.file.type() != FileType::directory)
      throw_if(errno_error(ENOTDIR));
    client->run(client->session.rename(source.directory, source.name, target.directory, target.name,
                                       source.prior));
  });
}

int keyhole_list(keyhole_file* directory, keyhole_entry_visitor* visit, void* context) {
  return for_c([&] {
    require_given(directory, visit);
    keyhole_client& client = directory->client;
    for (const DirectoryEntry& entry : client.run(client.session.list(directory->file))) {
      const keyhole_attributes attributes =
          entry.file ? to_c(entry.file.attributes()) : keyhole_attributes{};
      const int verdict = visit(context, entry.name.c_str(), entry.file ? &attributes : nullptr);
      if (verdict != 0) return verdict;
    }
    return 0;
  });
}

int64_t keyhole_read(keyhole_file* file, uint64_t offset, void* data, size_t size) {
  return for_c([&] {
    require_given(file);
    if (size != 0) require_given(data);
    const Extent memory(static_cast<std::byte*>(data), size);
    return static_cast<std::int64_t>(
        file->client.run(file->client.session.read(file->file, offset, memory)));
  });
}

int64_t keyhole_write(keyhole_file* file, uint64_t offset, const void* data, size_t size) {
  return for_c([&] {
    require_given(file);
    if (size != 0) require_given(data);
    const Extent memory = as_source({static_cast<const std::byte*>(data), size});
    return static_cast<std::int64_t>(file->client.run(
        file->client.session.write(file->file, offset, memory, Durability::stable)));
  });
}
