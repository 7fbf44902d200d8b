#pragma once

#include <set>

#include "keyhole/client/fuse/inodes.hpp"
#include "keyhole/client/fuse/read_ahead.hpp"
#include "keyhole/client/fuse/requests.hpp"
#include "keyhole/client/listing_budget.hpp"
#include "keyhole/registration/error.hpp"

/// What the mount does for each of the kernel's requests.
namespace keyhole::fuse {

struct OpenFile {
  std::shared_ptr<Inode> inode;
  File file;  ///< as its opener
  int flags = 0;
  std::uint64_t failures_before =
      0;  ///< of the inode's writer, which are not this opener's concern
  ReadAhead reader;
};

struct OpenDirectory {
  struct Entry {
    DirectoryEntry listed;
    Moment asked_at{};
    TimePoint trusted_until;
  };

  std::vector<Entry> entries;  ///< so far; an offset is an index into them
  DirectoryCursor next;
  client::ListingBudget budget;
  bool complete = false;
};

/// All that one mount knows.
struct FileSystem : NonMovable {
  FileSystem(client::Session& mounted, const File& root, std::function<std::string()> describe)
      : session(mounted),
        options(mounted.url().options),
        inodes(root, options.cache, mounted.loop()),
        requests(mounted),
        statistics(std::move(describe)) {}

  client::Session& session;
  const ClientOptions& options;
  Inodes inodes;
  Requests requests;
  std::function<std::string()> statistics;
  fuse_session* kernel = nullptr;

  std::uint64_t last_handle = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<OpenFile>> files;
  std::unordered_map<std::uint64_t, std::shared_ptr<OpenDirectory>> directories;
  std::uint64_t opens = 0;           ///< of all inodes, those under way included
  std::set<std::uint64_t> removals;  ///< of names, that are under way; numbered like handles
  std::uint64_t closing = 0;         ///< files whose data or refuge is still being dealt with
};

/// One request, about one inode.
struct Request {
  Request(fuse_req_t handle, fuse_ino_t number)
      : native(handle),
        system(*static_cast<FileSystem*>(fuse_req_userdata(handle))),
        session(system.session),
        inodes(system.inodes),
        inode(inodes.at(number)),
        file(system.requests.as_caller(handle, inode->file)),
        asked_at(inodes.now()) {}

  void reply_done() const { fuse_reply_err(native, 0); }
  void reply_entry(const File& found) const;
  void reply_attributes() const;

  fuse_req_t native;
  FileSystem& system;
  client::Session& session;
  Inodes& inodes;
  std::shared_ptr<Inode> inode;
  File file;  ///< as the caller
  Moment asked_at;
};

// name_operations.cpp
io::Task<> look_up(Request request, std::string name);
io::Task<> read_link(Request request);
io::Task<> make_node(Request request, std::string name, mode_t mode, dev_t device);
io::Task<> make_directory(Request request, std::string name, mode_t mode);
io::Task<> make_symlink(Request request, std::string name, std::string target);
io::Task<> link(Request request, fuse_ino_t existing, std::string name);
io::Task<> remove(Request request, std::string name);
io::Task<> remove_directory(Request request, std::string name);
io::Task<> rename(Request request, std::string name, fuse_ino_t new_parent, std::string new_name,
                  unsigned flags);
/// If it has one, and is not open. It throws nothing.
io::Task<> remove_refuge(FileSystem& system, std::shared_ptr<Inode> inode);

// file_operations.cpp
io::Task<> open(Request request, fuse_file_info info);
io::Task<> create(Request request, std::string name, mode_t mode, fuse_file_info info);
io::Task<> read(Request request, std::uint64_t handle, std::uint64_t offset, std::size_t size);
/// `data` lasts only until the task first suspends.
io::Task<> write(Request request, fuse_file_info info, std::uint64_t offset,
                 std::span<const std::byte> data);
io::Task<> sync(Request request, std::uint64_t handle);
io::Task<> release(Request request, std::uint64_t handle);
/// Has the server hold all that was written to it here. It throws only if it is cancelled.
io::Task<> write_back(Inode& inode);

// attribute_operations.cpp
io::Task<> get_attributes(Request request);
io::Task<> set_attributes(Request request, struct stat wanted, int fields);
io::Task<> check_access(Request request, int mask);
io::Task<> file_system_status(Request request);
io::Task<> get_extended(Request request, std::string name, std::size_t room);
io::Task<> list_extended(Request request, std::size_t room);
io::Task<> set_extended(Request request, std::string name, std::string value);

// directory_operations.cpp
io::Task<> open_directory(Request request, fuse_file_info info);
enum class WithAttributes : std::uint8_t { no, yes };
io::Task<> read_directory(Request request, std::uint64_t handle, std::size_t offset,
                          std::size_t room, WithAttributes plus);
io::Task<> release_directory(Request request, std::uint64_t handle);

/// The table that leads libfuse to all of those.
fuse_lowlevel_ops dispatch_table();

}  // namespace keyhole::fuse
