#pragma once

#include <fcntl.h>

#include "keyhole/client/cache/read_ahead.hpp"
#include "keyhole/client/core/mount_options.hpp"
#include "keyhole/client/fuse/callers.hpp"
#include "keyhole/client/fuse/device.hpp"
#include "keyhole/client/fuse/listing_cache.hpp"
#include "keyhole/client/fuse/mount.hpp"
#include "keyhole/client/fuse/requests.hpp"
#include "keyhole/client/fuse/retried_opens.hpp"
#include "keyhole/registration/error.hpp"

/// What the mount does for each of the kernel's requests.
namespace keyhole::fuse {

struct OpenFile {
  /// `file`, under the locks that were taken through `handle`, which is its own, or by the process
  /// of `thread`.
  std::shared_ptr<const File> under_locks(std::uint64_t handle, std::optional<pid_t> thread) const {
    return inode->locks ? inode->locks->authority_for(file, handle, thread) : file;
  }

  std::shared_ptr<Inode> inode;
  std::shared_ptr<const File> file;  ///< with its opener's credential
  int flags = 0;
  std::uint64_t known_failures = 0;  ///< write failures from before the open, or reported since
  client::ReadAhead reader;
};

struct OpenDirectory {
  /// One READDIR reply: where its entries end in the listing, and when it was requested.
  struct Page {
    std::size_t end = 0;
    AttributeGeneration generation_at_request{};
    TimePoint trusted_until;
  };

  File directory;                 ///< with its opener's credential
  ListingCache::Listing listing;  ///< from the first readdir on
  std::uint64_t version = 0;      ///< the directory's, as the listing began
  std::vector<Page> pages;        ///< none if the listing is from the cache
};

/// All that one mount knows.
struct FileSystem : NonMovable {
  FileSystem(client::Session& mounted, const File& root, Mount::Settings given);
  ~FileSystem();

  /// Logs a problem with a file that cannot be reported to any program.
  void log(const Inode& inode, const std::string& message) const;

  client::Session& session;
  io::Waiters& waiters;
  const ClientOptions& options;
  const client::MountOptions mount_options;
  const Mount::Settings settings;
  client::DataLoops loops;
  RequestReader reader;
  Notifier notifier;
  Inodes inodes;
  ListingCache listings;
  Callers callers;
  Requests requests;
  std::atomic<bool> negotiating = false;  ///< the next reply is that to INIT
  bool may_store_pages = false;           ///< the kernel clears a stored page beyond the file's end

  std::uint64_t last_handle = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<OpenFile>> files;
  std::unordered_map<std::uint64_t, std::shared_ptr<OpenDirectory>> directories;
  std::uint64_t opens = 0;  ///< of all inodes, those under way included
  RetriedOpens retried_opens;
  /// Removals and renames, from before they check whether the file is open until the name is gone.
  UnderWay removals;
  /// Closes that are still writing data back or removing a silly name.
  UnderWay closings;

  std::multimap<LockerId, LockWait> lock_waits;
  bool has_told_of_local_locks = false;
};

/// One request, about one inode.
struct Request {
  Request(fuse_req_t handle, fuse_ino_t number)
      : native(handle),
        system(*static_cast<FileSystem*>(fuse_req_userdata(handle))),
        session(system.session),
        inodes(system.inodes),
        inode(inodes.at(number)),
        running(system.requests.begin(handle)),
        generation_at_request(inodes.now()) {}

  const fuse_ctx& caller() const noexcept { return *fuse_req_ctx(native); }
  /// The inode's file, with the caller's credential.
  File file() const { return system.callers.as_caller(caller(), inode->file); }
  /// As file(), but with the opener's credential and locks if the request came through an open
  /// file.
  File file(std::optional<std::uint64_t> handle) const {
    return handle ? *system.files.at(*handle)->under_locks(*handle, caller().pid) : file();
  }

  /// With softreval, makes the request give up when it would on a soft mount.
  void limit_revalidation() const;
  /// Whether a revalidation that ended in `error` is to be answered from the cache.
  bool falls_back_on_cache(std::error_code error) const noexcept;

  void reply_done() const { fuse_reply_err(native, 0); }
  /// Replies that `name`, in the request's directory, is `child`.
  void reply_entry(const std::string& name, const std::shared_ptr<Inode>& child) const;
  void reply_attributes() const;

  fuse_req_t native;
  FileSystem& system;
  client::Session& session;
  Inodes& inodes;
  std::shared_ptr<Inode> inode;
  Requests::Running& running;
  AttributeGeneration generation_at_request;
};

/// On destruction, marks a directory's attributes as unknown, unless the server has reported what
/// the change did to them.
class DirectoryChange : NonMovable {
 public:
  DirectoryChange(Inodes& inodes, Inode& directory)
      : inodes_(inodes), directory_(directory), start_(inodes.now()) {}
  explicit DirectoryChange(const Request& request)
      : DirectoryChange(request.inodes, *request.inode) {}
  ~DirectoryChange() {
    if (std::uncaught_exceptions() > 0 || directory_.reported_at <= start_)
      inodes_.note_change(directory_);
  }

 private:
  Inodes& inodes_;
  Inode& directory_;
  AttributeGeneration start_;
};

// name_operations.cpp
io::Task<> look_up(Request request, std::string name);
io::Task<> read_link(Request request);
io::Task<> make_node(Request request, std::string name, mode_t mode, dev_t device);
io::Task<> make_directory(Request request, std::string name, mode_t mode);
io::Task<> make_symlink(Request request, std::string name, std::string target);
io::Task<> link(Request request, fuse_ino_t existing, std::string name);

// removing_operations.cpp
io::Task<> remove(Request request, std::string name);
io::Task<> remove_directory(Request request, std::string name);
io::Task<> rename(Request request, std::string name, fuse_ino_t new_parent, std::string new_name,
                  unsigned flags);
/// Ends a silly rename by removing the silly names, unless the file is open. It throws nothing.
io::Task<> remove_silly_names(FileSystem& system, std::shared_ptr<Inode> inode);

// open_operations.cpp
io::Task<> open(Request request, fuse_file_info info);
io::Task<> create(Request request, std::string name, mode_t mode, fuse_file_info info);
io::Task<> release(Request request, std::uint64_t handle);
/// Between these two, a removal of the file does a silly rename.
void count_open(FileSystem& system, Inode& inode) noexcept;
void count_close(FileSystem& system, std::shared_ptr<Inode> inode);
/// In the background, writes the inode back and removes its silly names.
void finish_closing(FileSystem& system, std::shared_ptr<Inode> inode);

// file_operations.cpp
io::Task<> read(Request request, std::uint64_t handle, std::uint64_t offset, std::size_t size);
/// Without a keeper, `data` lasts only until the task first suspends.
io::Task<> write(Request request, fuse_file_info info, std::uint64_t offset,
                 client::WriteData data);
io::Task<> flush(Request request, std::uint64_t handle, LockerId closer);
io::Task<> sync(Request request, std::uint64_t handle);

// write_back.cpp
client::WriteBehind& writer_of(FileSystem& system, const std::shared_ptr<Inode>& inode);
/// These throw only if they are cancelled. After the first, the server's attributes show all that
/// the inode holds; after the second, that is stable too.
io::Task<> send_held(FileSystem& system, Inode& inode);
io::Task<> write_back(FileSystem& system, Inode& inode);
/// Takes on a change of attributes that the server cannot refuse, to make it along with a later
/// one.
bool try_to_hold(const Request& request, const client::AttributeChange& wanted);
/// Makes the change with the credential of `file`, after all that the inode holds.
io::Task<> change_attributes(FileSystem& system, Inode& inode, File file,
                             client::AttributeChange wanted);

// attribute_operations.cpp
io::Task<> get_attributes(Request request, std::optional<std::uint64_t> handle);
io::Task<> set_attributes(Request request, std::optional<std::uint64_t> handle, struct stat wanted,
                          int fields);
io::Task<> check_access(Request request, int mask);
io::Task<> file_system_status(Request request);
/// These send what the inode holds, make their call with the credential of `file`, and update the
/// inode. require_rights() throws EACCES unless all of `rights` are granted.
io::Task<> refresh(FileSystem& system, Inode& inode, File file);
io::Task<> require_rights(FileSystem& system, Inode& inode, File file, std::uint32_t rights);
/// The same, and it returns the file's first `size` bytes if those came in the same call, and go
/// with the inode's attributes.
io::Task<std::vector<std::byte>> require_rights_and_read(FileSystem& system, Inode& inode,
                                                         File file, std::uint32_t rights,
                                                         std::uint32_t size);
/// As require_rights(), but it makes no call if the attributes and an earlier answer are still
/// cached.
io::Task<> require_cached_rights(FileSystem& system, Inode& inode, File file, std::uint32_t rights);

// xattr_operations.cpp
io::Task<> get_extended(Request request, std::string name, std::size_t room);
io::Task<> list_extended(Request request, std::size_t room);
io::Task<> set_extended(Request request, std::string name, std::string value, int flags);
io::Task<> remove_extended(Request request, std::string name);

// range_operations.cpp
struct FilePlace {
  std::uint64_t handle = 0;
  std::uint64_t offset = 0;
};
io::Task<> allocate(Request request, std::uint64_t handle, int mode, std::uint64_t offset,
                    std::uint64_t length);
io::Task<> seek(Request request, std::uint64_t handle, std::uint64_t offset, int whence);
io::Task<> copy_range(Request request, FilePlace from, FilePlace to, std::uint64_t length);

// lock_operations.cpp
struct LockRequest {
  static LockRequest of_flock(const fuse_file_info& info, int operation) noexcept;

  LockerId locker;
  std::uint64_t handle = 0;
  struct flock range{};
  bool waits = false;
};
io::Task<> set_lock(Request request, LockRequest asked);
io::Task<> test_lock(Request request, LockRequest asked);
/// These two need the inode to have FileLocks. The release goes on even if the first is cancelled.
io::Task<> release_locks_of(FileSystem& system, std::shared_ptr<Inode> inode, LockerId locker);
void release_locks_through(FileSystem& system, const std::shared_ptr<Inode>& inode,
                           std::uint64_t handle);
void on_locks_lost(FileSystem& system, const File& file);

// coherence.cpp
/// As write_back(), and with what programs have stored through mappings.
io::Task<> write_back_with_mappings(FileSystem& system, Inode& inode);
/// Makes the kernel's size of the file no less than the one that the server has last reported.
io::Task<> confirm_size(FileSystem& system, Inode& inode, File file);
/// Drops what may be out of date, and gives the kernel the file's size. It throws nothing, since
/// `range` is held by now.
io::Task<> revalidate_under_lock(FileSystem& system, Inode& inode, FileLocks::Holder& holder,
                                 ByteRange range);

// directory_operations.cpp
io::Task<> open_directory(Request request, fuse_file_info info);
enum class WithAttributes : std::uint8_t { no, yes };
io::Task<> read_directory(Request request, std::uint64_t handle, std::size_t offset,
                          std::size_t room, WithAttributes plus);
io::Task<> release_directory(Request request, std::uint64_t handle);

/// libfuse's table of callbacks for all the operations above.
fuse_lowlevel_ops dispatch_table();

}  // namespace keyhole::fuse
