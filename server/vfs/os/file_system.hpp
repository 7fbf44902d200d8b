#pragma once

namespace keyhole::server {

/// What can be relied on in the file system that holds an export.
struct FileSystem {
  /// Of the one that `directory` is open on.
  static FileSystem of(int directory);

  bool local = true;              ///< fstat() of an open file never blocks
  bool in_memory = false;         ///< reading never waits for a disk
  bool lasting_handles = true;    ///< a file keeps its kernel handle when it leaves the cache
  bool plain_inodes = true;       ///< inode numbers are unique, and directory entries have them
  bool stable_offsets = true;     ///< a directory's offsets stay valid while it changes
  bool exported_whole = false;    ///< `directory` is its root, so none of its files is outside
  bool syncs_as_a_whole = false;  ///< syncfs() makes every file as durable as fsync() would
};

}  // namespace keyhole::server
