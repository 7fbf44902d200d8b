#pragma once

#include <sys/types.h>

#include <coroutine>
#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "keyhole/client/core/types.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/client/tools/progress.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"

namespace keyhole::tools {

/// The local and the remote path of one entry, for messages.
struct Paths {
  std::string local;
  std::string remote;

  Paths operator/(const std::string& name) const;
};

/// What the two directions of `cp` share: the files in flight, and the tally.
class CopyContext : NonMovable {
 public:
  CopyContext(client::Session& session, bool keep_attributes);

  client::Session& session() const noexcept { return session_; }

  /// The mode of a new copy of something that has `mode`.
  std::uint32_t new_mode(std::uint32_t mode) const noexcept { return mode & 0777U & ~umask_; }
  /// A name to work under, so that the final one never holds a partial file.
  static std::string temporary_name();

  /// These report a failure under the path of the side that failed, and go on. The second runs
  /// `work` concurrently with other work.
  io::Task<> attempt(Paths paths, io::Task<> work);
  io::Task<> attempt_concurrently(Paths paths, io::Task<> work);
  /// Keeps `work` until every file is done: for modes that would lock the copy out of a folder.
  void attempt_last(Paths paths, io::Task<> work);

  /// Runs `copy` and all that it starts. A signal ends them, whether or not the server answers.
  io::Task<> run(io::Task<> copy);

  /// After a signal, or a failure that every other file would meet too.
  bool stopped() const noexcept;

  /// Notes a temporary file on the server that could not be removed.
  void abandon(std::string draft) { abandoned_.push_back(std::move(draft)); }

  const bool keeps_attributes;
  ProgressBar progress;
  std::uint64_t files = 0;
  std::uint64_t directories = 0;
  std::uint64_t links = 0;
  std::uint64_t bytes = 0;
  std::uint64_t failures = 0;

 private:
  std::string describe(const Paths& paths, const std::system_error& failure) const;
  void report(std::string message);

  client::Session& session_;
  mode_t umask_;
  io::TaskGroup running_;
  std::vector<io::Task<>> last_;
  Timer cancel_;
  Timer close_;
  io::OperationId operation_{};
  std::unique_ptr<io::Watch> signals_;
  std::deque<std::string> unreported_;
  std::vector<std::string> abandoned_;
  bool stopped_ = false;
};

/// Whether a file's contents may have changed between two looks at it.
bool may_be_torn(const FileAttributes& before, const FileAttributes& after) noexcept;

/// Why an entry is not copied, in the same words on either side.
std::error_code special_source_error();
std::error_code special_target_error();
std::error_code dangling_target_error();
std::error_code into_itself_error();
std::error_code changed_source_error();
/// For an existing file that cannot be replaced, because its folder refuses a temporary file.
std::error_code unwritable_folder_error(std::error_code cause);

/// Copies `source` to `paths.local`, which does not exist or is to be replaced or merged into.
io::Task<> download(CopyContext& context, File source, Paths paths);
/// Copies `paths.local` to `name` in `directory`, or into `directory` if `name` is empty.
io::Task<> upload(CopyContext& context, Paths paths, std::filesystem::file_type type,
                  File directory, std::string name);

/// Writes `source` to a descriptor in order, as a pipe needs. Returns its size.
io::Task<std::uint64_t> stream(client::Session& session, File source, int descriptor);

}  // namespace keyhole::tools
