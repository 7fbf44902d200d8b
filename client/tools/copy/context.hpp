#pragma once

#include <sys/types.h>

#include <set>

#include "keyhole/client/tools/commands.hpp"
#include "keyhole/client/tools/copy/folder.hpp"
#include "keyhole/client/tools/copy/progress.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"
#include "keyhole/rpcrdma/io/coro/waiters.hpp"

namespace keyhole::tools {

/// What has been done, or in a dry run would be.
struct Tally {
  std::uint64_t files = 0;
  std::uint64_t directories = 0;
  std::uint64_t links = 0;
  std::uint64_t bytes = 0;          ///< the sizes of those files
  std::uint64_t resumed_bytes = 0;  ///< of those, what an earlier run had copied
  std::uint64_t unchanged = 0;
  std::uint64_t updated = 0;  ///< entries of which only the attributes differed
  std::uint64_t deleted = 0;
  std::uint64_t failures = 0;
  std::uint64_t source_failures = 0;
};

/// The paths that a dry run has found to differ.
struct Plan {
  std::deque<std::string> copies;
  std::deque<std::string> updates;
  std::deque<std::string> deletions;
};

/// The names of one file of the source, as they are met. The first to come is copied.
struct LinkGroup {
  std::uint32_t names_left = 0;
  bool is_settled = false;
  io::WaitQueue settled;
  std::optional<Entry> copy;  ///< unless that has failed, or was only planned
  std::string path;
};

/// What the tasks of one `cp` or `sync` share.
class CopyContext : NonMovable {
 public:
  /// The sessions must be on one loop.
  CopyContext(std::vector<client::Session*> sessions, CopyOptions chosen);

  io::Waiters& waiters() const noexcept;
  /// The mode of a new copy of something that has `mode`.
  std::uint32_t new_mode(std::uint32_t mode) const noexcept { return mode & 0777U & ~umask_; }

  /// These report a failure under the path of the side that failed, and go on. The second runs
  /// `work` concurrently with other work.
  io::Task<> attempt(const Original& from, const Place& to, io::Task<> work);
  io::Task<> attempt_concurrently(const Original& from, const Place& to, io::Task<> work);
  io::Task<> until_idle() { return running_.join(); }

  /// Runs `copy` and all that it starts. A signal ends them, whether or not a server answers.
  io::Task<> run(io::Task<> copy);
  /// After a signal, or a failure that every other file would meet too.
  bool stopped() const noexcept;

  /// Whether `old`, in the target, may stay as the copy of `source`. Hard links can join names
  /// there that are separate files in the source, and then it stays for the first of those to ask.
  bool claim(const FileInfo& old, const FileInfo& source);

  void warn_once(const std::string& message);
  /// Notes a temporary file that could not be removed.
  void abandon(std::string draft) { abandoned_.push_back(std::move(draft)); }

  const CopyOptions options;
  ProgressBar progress;
  Tally tally;
  Plan plan;
  /// By the source's session, file system and file. A group goes when its last name has come.
  std::map<std::tuple<const void*, std::uint64_t, std::uint64_t>, std::shared_ptr<LinkGroup>>
      linked;
  /// The users and groups that the target would not give a file to.
  std::set<std::uint32_t> refused_users;
  std::set<std::uint32_t> refused_groups;

 private:
  using FileId = std::pair<std::uint64_t, std::uint64_t>;  // the file system's, and the file's
  struct Side {
    const client::Session* session;
    std::string path;
  };

  io::Task<> attempt_between(Side from, Side to, io::Task<> work);
  void report(std::string message);

  std::vector<client::Session*> sessions_;
  mode_t umask_;
  io::TaskGroup running_;
  Timer cancel_;
  Timer close_;
  io::OperationId operation_{};
  std::unique_ptr<io::Watch> signals_;
  std::deque<std::string> unreported_;
  std::set<std::string> warnings_;
  std::vector<std::string> abandoned_;
  std::map<FileId, FileId> claims_;
  bool stopped_ = false;
};

}  // namespace keyhole::tools
