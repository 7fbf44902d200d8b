#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "keyhole/client/fuse/libfuse.hpp"
#include "keyhole/client/write_behind.hpp"

namespace keyhole::fuse {

/// A point in the order of this mount's own changes. A reply may be older than a change that was
/// made while it was on its way, and must then not be believed.
enum class Moment : std::uint64_t {};

/// A file that the kernel knows of.
struct Inode : NonMovable {
  /// A name that keeps a removed file on the server until its last close.
  struct Refuge {
    File directory;
    std::string name;
  };

  Inode(fuse_ino_t id, File found)
      : number(id), file(std::move(found)), attributes(file.attributes()) {}

  bool is_directory() const noexcept { return attributes.type == nfs3::FileType::directory; }
  bool has_unwritten_data() const noexcept { return writer && writer->holds_data(); }

  const fuse_ino_t number;
  const File file;
  nfs3::Attributes attributes;    ///< the latest, with the size that local writes have given it
  bool is_current = true;         ///< no change was made here after the server gave those
  std::uint64_t kernel_size = 0;  ///< what the kernel takes its size to be
  std::uint64_t lookups = 0;
  std::uint64_t opens = 0;

  Moment changed_at{};
  std::uint64_t version = 1;         ///< goes up whenever its contents may have changed
  std::uint64_t cached_version = 0;  ///< of the kernel's pages, at the last open
  TimePoint unchanged_since;
  pid_t last_sent_back = 0;  ///< whose open was answered with ESTALE, to have it looked up again

  std::shared_ptr<client::WriteBehind> writer;
  std::optional<Refuge> refuge;
};

/// The inodes, and what the kernel is told of them and for how long.
class Inodes : NonMovable {
 public:
  Inodes(const File& root, const CacheOptions& options, Clock& clock);

  const std::shared_ptr<Inode>& at(fuse_ino_t number) const { return by_number_.at(number); }
  /// Null if the kernel does not know it.
  std::shared_ptr<Inode> find(const File& file) const;
  /// Counts as a lookup, which the kernel will forget if it is given the result.
  std::shared_ptr<Inode> look_up(const File& file, Moment asked_at);
  void forget(fuse_ino_t number, std::uint64_t lookups);
  std::vector<std::shared_ptr<Inode>> all() const;

  Moment now() const noexcept { return Moment{changes_}; }
  void note_change(Inode& inode) noexcept;
  /// Takes attributes from the server, unless they may be older than what is known here.
  void update(Inode& inode, const nfs3::Attributes& attributes, Moment asked_at) const;

  /// As in Linux's client, the longer that a file has stayed the same, the longer it is trusted to.
  double seconds_to_cache(const Inode& inode) const;
  /// For a reply to the kernel.
  fuse_entry_param entry_of(Inode& inode) const;

 private:
  struct HandleHash {
    std::size_t operator()(const nfs3::FileHandle& handle) const noexcept;
  };

  std::shared_ptr<Inode> add(const File& file);

  const CacheOptions& options_;
  Clock& clock_;
  std::unordered_map<fuse_ino_t, std::shared_ptr<Inode>> by_number_;
  std::unordered_map<nfs3::FileHandle, fuse_ino_t, HandleHash> by_handle_;
  fuse_ino_t next_number_ = FUSE_ROOT_ID;
  std::uint64_t changes_ = 0;
};

struct stat to_stat(const nfs3::Attributes& attributes) noexcept;

}  // namespace keyhole::fuse
