#pragma once

#include <sys/types.h>

#include <coroutine>
#include <deque>
#include <string>

#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/task_group.hpp"

namespace keyhole::tools {

/// What the two directions of `cp` share: buffers, the files in flight, and the tally.
class CopyContext : NonMovable {
 public:
  /// A pool buffer. Giving it back lets the next in line have one.
  class Loan {
   public:
    Loan(CopyContext& context, Buffer buffer) : context_(context), buffer_(std::move(buffer)) {}
    Loan(Loan&&) = default;
    ~Loan();
    Extent bytes() const noexcept { return buffer_.bytes(); }

   private:
    CopyContext& context_;
    Buffer buffer_;
  };

  /// How one file is moved: by that many lanes, each with one block in flight.
  struct Pipeline {
    std::size_t block_size;
    std::size_t lanes;
  };

  explicit CopyContext(client::Session& session);

  client::Session& session() const noexcept { return session_; }

  Pipeline pipeline_for(std::uint64_t file_size, std::size_t transfer_size) const noexcept;
  /// Waits its turn if the pool has no room.
  io::Task<Loan> borrow(std::size_t size);

  /// The mode of a new copy of something that has `mode`.
  std::uint32_t new_mode(std::uint32_t mode) const noexcept { return mode & 0777U & ~umask_; }
  /// A name to work under, so that the final one never holds a partial file.
  static std::string temporary_name();

  /// These report a failure under `path`, and go on. One runs `work` beside other work.
  io::Task<> attempt(std::string path, io::Task<> work);
  io::Task<> attempt_concurrently(std::string path, io::Task<> work);
  /// Keeps `work` until every file is done: for modes that would lock the copy out of a folder.
  void attempt_last(std::string path, io::Task<> work);
  io::Task<> finish();

  /// After a failure that every other file would meet too.
  bool stopped() const noexcept { return stopped_; }

  std::uint64_t files = 0;
  std::uint64_t directories = 0;
  std::uint64_t links = 0;
  std::uint64_t bytes = 0;
  std::uint64_t failures = 0;

 private:
  struct Borrower;
  void serve_borrowers();

  client::Session& session_;
  mode_t umask_;
  io::TaskGroup running_;
  std::vector<io::Task<>> last_;
  std::deque<Borrower*> borrowers_;
  Timer serve_;
  bool stopped_ = false;
};

/// The error for a socket, a FIFO or a device inside a tree.
[[noreturn]] void refuse_special_file();

/// Copies `source` to `target`, which does not exist or is to be replaced or merged into.
io::Task<> download(CopyContext& context, File source, std::string target);
io::Task<> upload(CopyContext& context, std::string source, File directory, std::string name);

/// Writes `source` to a descriptor in order, as a pipe needs. Returns its size.
io::Task<std::uint64_t> stream(client::Session& session, File source, int descriptor);

}  // namespace keyhole::tools
