#include "keyhole/server/exports/export.hpp"

#include <sys/sysmacros.h>

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"

namespace keyhole::server {
namespace {

namespace fs = std::filesystem;

fs::path real_path_of(const fs::path& directory) {
  std::error_code error;
  fs::path real = fs::canonical(directory, error);
  if (error) throw_if(in_context("cannot export " + directory.string(), error));
  return real;
}

std::optional<fs::path> journal_of(ExportId id, const Storage& storage) {
  if (!storage.state_folder) return std::nullopt;
  return *storage.state_folder / fmt::format("creators-{:016x}", static_cast<std::uint64_t>(id));
}

HashKey key_for_cookies(const HashKey& key) noexcept {
  return std::bit_cast<HashKey>(
      authenticate(std::as_bytes(std::span(std::string_view("cookies"))), key));
}

nfs3::FileType type_of(mode_t mode) noexcept {
  switch (mode & S_IFMT) {
    case S_IFDIR: return nfs3::FileType::directory;
    case S_IFBLK: return nfs3::FileType::block_device;
    case S_IFCHR: return nfs3::FileType::character_device;
    case S_IFLNK: return nfs3::FileType::symbolic_link;
    case S_IFSOCK: return nfs3::FileType::socket;
    case S_IFIFO: return nfs3::FileType::fifo;
    default: return nfs3::FileType::regular;
  }
}

nfs3::Time to_time(const timespec& time) noexcept {
  return {static_cast<std::uint32_t>(time.tv_sec), static_cast<std::uint32_t>(time.tv_nsec)};
}

}  // namespace

Export::Export(const ExportConfig& config, const Storage& storage)
    : path_(real_path_of(config.directory)),
      given_path_(fs::absolute(config.directory).lexically_normal()),
      id_(ExportId{hash(config.fsid.empty() ? path_.native() : "fsid=" + config.fsid)}),
      rules_(config.rules),
      sealer_(storage.key),
      creators(journal_of(id_, storage)),
      tree(path_, storage, creators),
      syncer(tree.root_descriptor()),
      lister(tree.file_system(), key_for_cookies(storage.key)) {
  std::ranges::stable_sort(rules_, {},
                           [](const ExportRule& rule) { return rule.clients.breadth(); });
}

const ExportOptions* Export::options_for(const io::Address& client) const noexcept {
  for (const ExportRule& rule : rules_) {
    if (rule.clients.contains(client)) return &rule.options;
  }
  return nullptr;
}

nfs3::Attributes Export::attributes_of(const struct stat& status) const noexcept {
  return {
      .type = type_of(status.st_mode),
      .mode = status.st_mode & ALLPERMS,
      .links = static_cast<std::uint32_t>(status.st_nlink),
      .uid = status.st_uid,
      .gid = status.st_gid,
      .size = static_cast<std::uint64_t>(status.st_size),
      .used = static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE,
      .device_major = major(status.st_rdev),
      .device_minor = minor(status.st_rdev),
      .filesystem_id = static_cast<std::uint64_t>(id_),  // a device's number changes with a reboot
      .file_id = status.st_ino,
      .accessed = to_time(status.st_atim),
      .modified = to_time(status.st_mtim),
      .changed = to_time(status.st_ctim)};
}

}  // namespace keyhole::server
