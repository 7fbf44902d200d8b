#pragma once

#include <array>
#include <list>
#include <memory>
#include <unordered_map>

#include "keyhole/registration/clock.hpp"
#include "keyhole/server/vfs/open_file.hpp"

namespace keyhole::server {

/// A cache of open files, so that a request need not find and open its file again. It belongs to
/// one event loop. A file is closed soon after its last use, and no timer runs while none is open.
class FileCache : NonMovable {
 public:
  using File = std::shared_ptr<const OpenFile>;

  FileCache(Clock& clock, std::size_t capacity);

  /// Null if the file is not cached, or may have left the export. Unless the file system is local,
  /// the second check is left to the caller, since it may block.
  const File& find(const Volume& volume, FileId id, const Credentials& caller, OpenFor purpose);
  /// Unless the cache is nearly empty, a small file for reading is kept only at its second open.
  /// Most are read once, with one call, and a scan of many would push out the files in use.
  void add(File file);
  /// Drops the files of the volumes that `is_gone` picks.
  void drop_if(const std::function<bool(const Volume&)>& is_gone);
  std::size_t size() const noexcept { return entries_.size(); }

 private:
  struct Key {
    const Volume* volume;
    FileId id;
    std::uint32_t uid;
    OpenFor purpose;

    friend bool operator==(const Key&, const Key&) = default;
    struct Hash {
      std::size_t operator()(const Key& key) const noexcept {
        return FileId::Hash()(key.id) + key.uid + static_cast<std::size_t>(key.purpose);
      }
    };
  };

  struct Entry {
    File file;
    TimePoint used;
  };
  using Entries = std::list<Entry>;

  static Key key_of(const OpenFile& file) noexcept {
    return {&file.volume, file.id, file.caller.uid(), file.purpose};
  }
  bool admits(const OpenFile& file) noexcept;
  void drop(Entries::iterator entry);
  void close_idle();

  Clock& clock_;
  std::size_t capacity_;
  Entries entries_;  // the longest unused first
  std::unordered_map<Key, Entries::iterator, Key::Hash> by_key_;
  // The hashes of files, each in the slot that it picks.
  std::array<std::uint32_t, 4096> opened_once_{};
  Timer sweep_;
};

}  // namespace keyhole::server
