#pragma once

#include <atomic>
#include <mutex>
#include <string_view>

#include "keyhole/server/config.hpp"
#include "keyhole/server/file_index.hpp"
#include "keyhole/server/node.hpp"

namespace keyhole::server {

/// A name that is one step down from a directory: not empty, "." or "..", and without a slash or a
/// NUL. Only these are given to the system calls that take a name.
class Name {
 public:
  /// Throws Refusal, with `if_dot` for "." and "..".
  Name(std::string_view text, nfs3::Status if_dot);

  const std::string& text() const noexcept { return text_; }
  const char* c_str() const noexcept { return text_.c_str(); }

 private:
  std::string text_;
};

/// An exported directory, and the only way from a handle or a name to a file. Every path is opened
/// with openat2(), beneath the root, with no symbolic link or mount point on the way, so the kernel
/// itself keeps requests inside. Thread-safe; functions throw Refusal.
class Export : NonMovable {
 public:
  /// Throws std::system_error.
  explicit Export(ExportConfig config);

  /// Its directory is absolute.
  const ExportConfig& config() const noexcept { return config_; }
  bool admits(const io::Address& client) const noexcept;
  /// Whether its files are always in memory, so that reading them never waits for a disk.
  bool in_memory() const noexcept { return in_memory_; }

  nfs3::FileHandle handle_of(FileId id) const noexcept { return sealer_.seal(id); }
  std::optional<FileId> id_of(const nfs3::FileHandle& handle) const noexcept {
    return sealer_.unseal(handle);
  }

  Node root() const { return find(root_.id); }
  Node find(const nfs3::FileHandle& handle) const;
  Node parent_of(const Node& directory) const;
  /// Also remembers where the file is, so that its handle can be found later.
  Node child_of(const Node& directory, const Name& name);

  /// Whether `path` still leads to `file`, as far as can be told without waiting for a disk.
  bool is_cached_at(const std::string& path, const struct stat& file) const noexcept;

  /// These keep the index in step with the change.
  void remove(const Node& directory, const Name& name, const Node& victim, int flags);
  void rename(const Node& from_directory, const Name& from, const Node& to_directory,
              const Name& to);

  /// Makes a file's or a directory's state durable.
  void sync(const Node& node);
  void sync(int descriptor, nfs3::Stability stability);
  /// Changes whenever unstable writes may have been lost: at each start, and when a sync fails.
  nfs3::Verifier write_verifier() const noexcept;

 private:
  Node find(FileId id) const;
  std::optional<Node> try_find(FileId id) const;

  ExportConfig config_;
  Node root_;
  bool in_memory_;
  HandleSealer sealer_{0};
  FileIndex index_;
  mutable std::mutex rename_mutex_;
  std::atomic<std::uint64_t> verifier_;
};

}  // namespace keyhole::server
