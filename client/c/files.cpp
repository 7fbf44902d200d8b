// The C API: the calls that block.

#include <filesystem>

#include "keyhole/client/c/handles.hpp"
#include "keyhole/client/core/types.hpp"

using namespace keyhole;
using namespace keyhole::client;

namespace {

Entry entry_in(keyhole_client* client, const char* path) {
  require_given(client, path);
  return client->run(entry_at(client->session, {}, path));
}

// A slash at the end of a path says that it is a folder.
Entry existing_entry_in(keyhole_client* client, const char* text) {
  Entry entry = entry_in(client, text);
  const File file = client->run(client->session.lookup(entry.directory, entry.name));
  if (std::string_view(text).ends_with('/') && file.type() != FileType::directory)
    throw_if(errno_error(ENOTDIR));
  entry.prior = Prior::present(file);
  return entry;
}

}  // namespace

keyhole_attributes client::to_c(const FileInfo& attributes) noexcept {
  const auto time = [](Timestamp value) { return keyhole_time{value.seconds, value.nanoseconds}; };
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
    *file =
        new keyhole_file(*client, client->run(open_file(client->session, {}, path, flags, mode)));
  });
}

int keyhole_open_at(keyhole_file* folder, const char* path, unsigned flags, uint32_t mode,
                    keyhole_file** file) {
  return for_c([&] {
    require_given(folder, path, file);
    keyhole_client& client = folder->client;
    *file = new keyhole_file(
        client, client.run(open_file(client.session, folder->file, path, flags, mode)));
  });
}

void keyhole_close(keyhole_file* file) {
  const std::unique_ptr<keyhole_file> closed(file);
  if (file == nullptr || !file->file.has_lock_owner() || !*file->is_client_alive) return;
  file->note_close();
  for_c([&] { file->client.run(file->client.session.release_locks(file->file)); });
}

int keyhole_stat(keyhole_file* file, keyhole_attributes* attributes) {
  return for_c([&] {
    require_given(file, attributes);
    *attributes = to_c(file->client.run(file->client.session.info(file->file)));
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
    const Entry entry = entry_in(client, path);
    client->run(client->session.make_directory(entry.directory, entry.name, mode));
  });
}

int keyhole_mkdirs(keyhole_client* client, const char* path, uint32_t mode) {
  return for_c([&] {
    require_given(client, path);
    client->run(make_folders(client->session,
                             std::filesystem::path(client->session.url().path) / path, mode));
  });
}

int keyhole_rmdir(keyhole_client* client, const char* path) {
  return for_c([&] {
    const Entry entry = entry_in(client, path);
    client->run(client->session.remove_directory(entry.directory, entry.name));
  });
}

int keyhole_unlink(keyhole_client* client, const char* path) {
  return for_c([&] {
    const Entry entry = existing_entry_in(client, path);
    client->run(client->session.remove(entry.directory, entry.name, entry.prior));
  });
}

int keyhole_rename(keyhole_client* client, const char* from, const char* to) {
  return for_c([&] {
    const Entry source = existing_entry_in(client, from);
    const Entry target = entry_in(client, to);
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
          entry.file ? to_c(entry.file.info()) : keyhole_attributes{};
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
