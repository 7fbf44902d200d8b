#include "keyhole/server/export.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include <bit>
#include <climits>

#include "keyhole/rpcrdma/io/random.hpp"
#include "keyhole/server/refusal.hpp"

namespace keyhole::server {
namespace {

using nfs3::Status;

io::FileDescriptor open_beneath(int directory, const char* path, std::uint64_t more = 0) noexcept {
  const open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
                     .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV | more};
  return io::FileDescriptor(
      static_cast<int>(::syscall(SYS_openat2, directory, path, &how, sizeof how)));
}

// A tree may be deeper than one path can be long.
io::FileDescriptor open_long_path(int directory, const std::string& path) {
  if (path.size() < PATH_MAX) return open_beneath(directory, path.c_str());
  const std::size_t cut = path.rfind('/', PATH_MAX - 1);
  const io::FileDescriptor part = open_beneath(directory, path.substr(0, cut).c_str());
  return part ? open_long_path(part.get(), path.substr(cut + 1)) : io::FileDescriptor();
}

ExportConfig with_absolute_path(ExportConfig config) {
  std::error_code error;
  auto absolute = std::filesystem::canonical(config.directory, error);
  if (error) throw_if(in_context("cannot export " + config.directory.string(), error));
  config.directory = std::move(absolute);
  return config;
}

Node open_root(const std::filesystem::path& directory) {
  const std::string context = "cannot export " + directory.string();
  io::FileDescriptor root(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!root) throw_errno(context);
  if (!open_beneath(root.get(), ".")) throw_errno(context + " (it needs openat2, from Linux 5.6)");
  Node node(std::move(root), ".");
  if (::access(node.self().c_str(), F_OK) != 0) throw_errno(context + " (it needs /proc mounted)");
  return node;
}

bool is_in_memory(const Node& root) {
  struct statfs system{};
  return ::fstatfs(root.descriptor.get(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

}  // namespace

Name::Name(std::string_view text, Status if_dot) {
  require(text.size() <= NAME_MAX, Status::name_too_long);
  require(!text.empty() && text.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos,
          Status::access_denied);
  require(text != "." && text != "..", if_dot);
  text_ = text;
}

Export::Export(ExportConfig config)
    : config_(with_absolute_path(std::move(config))),
      root_(open_root(config_.directory)),
      in_memory_(is_in_memory(root_)),
      index_(root_.id),
      verifier_(io::random_value<std::uint64_t>()) {}

bool Export::admits(const io::Address& client) const noexcept {
  if (config_.clients.empty()) return client.is_loopback();
  return std::ranges::any_of(config_.clients,
                             [&](const Network& network) { return network.contains(client); });
}

Node Export::find(const nfs3::FileHandle& handle) const {
  const std::optional<FileId> id = id_of(handle);
  if (!id) throw Refusal(Status::stale);  // it may be from before a restart
  return find(*id);
}

Node Export::parent_of(const Node& directory) const {
  const std::optional<FileId> parent = index_.parent_of(directory.id);
  if (!parent) throw Refusal(Status::stale);
  return find(*parent);
}

Node Export::child_of(const Node& directory, const Name& name) {
  io::FileDescriptor opened = open_beneath(directory.descriptor.get(), name.c_str());
  require(opened || errno != EXDEV, Status::access_denied);  // a mount point
  check(opened.get());
  Node child(std::move(opened), directory.path + "/" + name.text());
  index_.remember(child.id, directory.id, name.text());
  return child;
}

bool Export::is_cached_at(const std::string& path, const struct stat& file) const noexcept {
  const io::FileDescriptor found =
      open_beneath(root_.descriptor.get(), path.c_str(), RESOLVE_CACHED);
  struct stat status{};
  return found && ::fstat(found.get(), &status) == 0 && status.st_ino == file.st_ino &&
         status.st_dev == file.st_dev;
}

void Export::remove(const Node& directory, const Name& name, const Node& victim, int flags) {
  check(::unlinkat(directory.descriptor.get(), name.c_str(), flags));
  index_.forget(victim.id, directory.id, name.text());
}

void Export::rename(const Node& from_directory, const Name& from, const Node& to_directory,
                    const Name& to) {
  const std::scoped_lock lock(rename_mutex_);
  const Node moved = child_of(from_directory, from);
  io::FileDescriptor replaced = open_beneath(to_directory.descriptor.get(), to.c_str());
  check(::renameat(from_directory.descriptor.get(), from.c_str(), to_directory.descriptor.get(),
                   to.c_str()));
  if (replaced) index_.forget(Node(std::move(replaced), {}).id, to_directory.id, to.text());
  index_.remember(moved.id, to_directory.id, to.text());
}

void Export::sync(const Node& node) {
  if (in_memory_) return;
  io::FileDescriptor opened;
  if (node.is_regular() || node.is_directory()) {
    opened = io::FileDescriptor(::open(node.self().c_str(), O_RDONLY | O_CLOEXEC));
  }
  if (opened) return sync(opened.get(), nfs3::Stability::file_sync);
  check(::syncfs(root_.descriptor.get()));  // the only way, for what cannot be opened
}

void Export::sync(int descriptor, nfs3::Stability stability) {
  if (stability == nfs3::Stability::unstable) return;
  const bool data_only = stability == nfs3::Stability::data_sync;
  const int result = data_only ? ::fdatasync(descriptor) : ::fsync(descriptor);
  // The kernel reports a failed write-back only once, but it may have held any client's data.
  if (result != 0) ++verifier_;
  check(result);
}

nfs3::Verifier Export::write_verifier() const noexcept {
  return std::bit_cast<nfs3::Verifier>(verifier_.load());
}

Node Export::find(FileId id) const {
  if (auto node = try_find(id)) return std::move(*node);
  // It may have been caught between a rename and the update of the index.
  const std::scoped_lock lock(rename_mutex_);
  if (auto node = try_find(id)) return std::move(*node);
  throw Refusal(Status::stale);
}

std::optional<Node> Export::try_find(FileId id) const {
  std::optional<std::string> path = index_.path_of(id);
  if (!path) return std::nullopt;
  io::FileDescriptor opened = open_long_path(root_.descriptor.get(), *path);
  if (!opened && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EXDEV)) {
    return std::nullopt;
  }
  check(opened.get());
  Node node(std::move(opened), std::move(*path));
  if (node.id != id) return std::nullopt;
  return node;
}

}  // namespace keyhole::server
