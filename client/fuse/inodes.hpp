#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "keyhole/client/cache/access_cache.hpp"
#include "keyhole/client/cache/attribute_age.hpp"
#include "keyhole/client/cache/write_behind.hpp"
#include "keyhole/client/core/types.hpp"
#include "keyhole/client/fuse/file_locks.hpp"
#include "keyhole/client/fuse/notifier.hpp"
#include "keyhole/client/fuse/under_way.hpp"

namespace keyhole::fuse {

/// A sequence number of this mount's own changes. Attributes in a reply are ignored if the file was
/// changed here after the request was sent, since they may predate that change. A larger size still
/// counts then, as in Linux's client.
enum class AttributeGeneration : std::uint64_t {};

/// The name that a silly rename gave a removed file, to keep it on the server until its last close.
struct SillyName {
  File directory;
  std::string name;
  bool certain = true;  ///< false if the RENAME or LINK got no reply
};

/// A file that the kernel knows of, or that still has data or an error to deliver.
struct Inode : NonMovable {
  /// An entry of this directory that the kernel has been given.
  struct Child {
    fuse_ino_t number = 0;  ///< 0 for a negative dentry
    TimePoint cached_until;
    AttributeGeneration generation_at_request{};
  };

  Inode(fuse_ino_t id, File found, TimePoint now)
      : number(id), file(std::move(found)), attributes(file.info()), age(now) {}

  bool is_directory() const noexcept { return attributes.type == FileType::directory; }
  /// A FIFO, a socket or a device, which the kernel opens without asking.
  bool is_special() const noexcept;
  bool holds_data() const noexcept { return writer && writer->holds_data(); }
  bool holds_times() const noexcept { return held_times || !time_changes.empty(); }
  std::uint64_t write_failures() const noexcept { return writer ? writer->failures() : 0; }

  const fuse_ino_t number;
  const File file;
  FileInfo attributes;     ///< the latest, with the size that local writes have given it
  bool is_current = true;  ///< no local change since the server sent `attributes`
  client::AttributeAge age;
  client::AccessCache rights;
  std::uint64_t lookups = 0;
  std::uint64_t opens = 0;

  /// The directory and the name under which the file was last seen.
  fuse_ino_t parent = FUSE_ROOT_ID;
  std::string name;
  bool may_have_moved = false;

  AttributeGeneration changed_at{};
  AttributeGeneration requested_at{};  ///< of the latest request whose reply has given the size
  AttributeGeneration doubted_at{};    ///< the reply to an earlier request is not current
  std::uint64_t version = 1;           ///< goes up whenever its contents may have changed
  std::uint64_t cached_version = 0;    ///< of the kernel's pages, at the last open
  std::uint64_t told_version = 0;      ///< of the attributes that the kernel was last given
  std::uint64_t dropped_version = 0;   ///< at which the kernel was last made to drop its attributes
  /// Set if the kernel's cached size may be stale: the lowest size that it may have.
  std::optional<std::uint64_t> least_stale_size;
  /// The size that the file has grown to behind the kernel's back, until that is sure to have it.
  std::optional<std::uint64_t> unconfirmed_size;
  UnderWay appends;  ///< appending writes that have yet to find their offset

  std::shared_ptr<client::WriteBehind> writer;
  std::uint64_t reported_failures = 0;  ///< how many write failures anyone has been told of
  /// Who made the file through this mount, and so owns it. It lasts until the last close.
  std::optional<uid_t> creator;
  std::optional<client::AttributeChange> held_times;  ///< to be set once the data is stable
  File held_by;                                       ///< with the credential to set them with
  UnderWay time_changes;                              ///< calls that are setting those
  std::shared_ptr<FileLocks> locks;                   ///< from its first lock on
  std::vector<SillyName> silly_names;

  std::unordered_map<std::string, Child> children;
  /// Another client may have changed the directory after a child that was requested before this.
  AttributeGeneration children_doubted_at{};
  AttributeGeneration reported_at{};  ///< the latest change whose effect the server has told
  TimePoint confirmed_until;          ///< while that report is recent enough to vouch for children
  std::size_t prune_children_at = 0;
  Notifier::Ticket children_expired{};
};

/// The inodes, and what the kernel is told of them and for how long.
class Inodes : NonMovable {
 public:
  /// `guards_names` is for allow_other or allow_root without default_permissions: other users can
  /// then reach the mount, and the kernel checks no rights for them.
  Inodes(const File& root, const CacheOptions& options, bool guards_names, Clock& clock,
         Notifier& notifier);

  /// Before Linux 6.2 a dentry cannot be expired, only invalidated, which detaches all below it.
  void allow_expiring_names() noexcept { may_expire_ = true; }
  bool guards_names() const noexcept { return guards_names_; }

  const std::shared_ptr<Inode>& at(fuse_ino_t number) const { return by_number_.at(number); }
  /// These return null if the inode is not known.
  std::shared_ptr<Inode> find(fuse_ino_t number) const;
  std::shared_ptr<Inode> find(const File& file) const;
  /// The inode that the kernel was last given for this name, or null.
  std::shared_ptr<Inode> child_of(const Inode& directory, const std::string& name) const;
  /// The same, but only if the reply to this mount's own change of the directory, a moment ago,
  /// showed that nobody else has changed it.
  std::shared_ptr<Inode> confirmed_child_of(const Inode& directory, const std::string& name) const;
  /// Finds or adds the inode, and updates it. Only a reference or a kernel lookup keeps it alive.
  std::shared_ptr<Inode> adopt(const File& file, AttributeGeneration generation_at_request);
  void forget(fuse_ino_t number, std::uint64_t lookups);
  std::vector<std::shared_ptr<Inode>> all() const;
  /// Keeps an inode's write error for the next fsync, even if the kernel forgets the inode.
  void keep_for_its_error(const std::shared_ptr<Inode>& inode);

  AttributeGeneration now() const noexcept { return AttributeGeneration{changes_}; }
  void note_change(Inode& inode) noexcept;
  /// Another client may have changed the file, so nothing that is cached of it is to be trusted.
  void doubt(Inode& inode) noexcept;
  /// Keeps a directory's attributes current through this mount's own change of it.
  void note_report(const File& directory, const client::DirectoryReport& report);
  /// Takes attributes from the server, unless they may be older than what is known here. Returns
  /// whether it has taken them as current.
  bool update(Inode& inode, FileInfo attributes, AttributeGeneration generation_at_request);
  /// Whether the attribute cache timeout has passed, regardless of local changes.
  bool has_expired(const Inode& inode) const { return clock_.now() >= expiry_of(inode); }
  TimePoint expiry_of(const Inode& inode) const {
    return inode.age.validated_at() + time_to_cache(inode);
  }
  void note_move(Inode& from, const std::string& old_name, Inode& to, const std::string& new_name,
                 Inode* moved);

  /// These are for replies to the kernel. An entry counts as a lookup, which the kernel will
  /// forget.
  fuse_entry_param entry_of(Inode& directory, const std::string& name,
                            const std::shared_ptr<Inode>& inode,
                            AttributeGeneration generation_at_request);
  fuse_entry_param absent_entry(Inode& directory, const std::string& name);
  fuse_entry_param attributes_of(Inode& inode) const;
  /// For st_ino. It differs between the file systems that a server may join under one export.
  ino_t serial_number(std::uint64_t file_system, std::uint64_t file_id) const noexcept;
  ino_t serial_number(const Inode& inode) const noexcept {
    return serial_number(inode.attributes.filesystem_id, inode.attributes.file_id);
  }

  /// Whether every user who can reach the directory may be shown its names from the cache.
  bool may_cache_names(const Inode& directory) const noexcept;
  /// From the root of the mount, as far as that is known.
  std::string path_of(const Inode& inode) const;

 private:
  std::shared_ptr<Inode> add(const File& file);
  Duration time_to_cache(const Inode& inode) const {
    return inode.age.timeout(options_, inode.is_directory());
  }
  double cache_name(Inode& directory, const std::string& name, fuse_ino_t number, Duration time,
                    AttributeGeneration generation_at_request = {});
  void prune_children(Inode& directory) const;
  void expire_children(Inode& directory);

  const CacheOptions& options_;
  bool guards_names_;
  bool may_expire_ = false;
  Clock& clock_;
  Notifier& notifier_;
  std::uint64_t root_file_system_;
  // Declared first, because each inode removes itself from this map as it is destroyed. The keys
  // point into the inodes.
  std::unordered_map<std::string_view, std::weak_ptr<Inode>> by_handle_;
  std::unordered_map<fuse_ino_t, std::shared_ptr<Inode>> by_number_;  // those that the kernel has
  std::deque<std::shared_ptr<Inode>> with_errors_;
  fuse_ino_t next_number_ = FUSE_ROOT_ID;
  std::uint64_t changes_ = 0;
};

}  // namespace keyhole::fuse
