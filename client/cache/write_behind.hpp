#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "keyhole/client/cache/replay.hpp"
#include "keyhole/client/core/session_resources.hpp"

namespace keyhole::client {

/// Writes one file in the background. It sends the data UNSTABLE and keeps it until a COMMIT has
/// made it stable; if the server has restarted by then, it sends all that it holds again, in order.
class WriteBehind final : public std::enable_shared_from_this<WriteBehind>,
                          UnstableWrites,
                          NonMovable {
 public:
  using OnSettled = std::function<void(std::error_code failure)>;

  /// Only through std::make_shared. `on_settled` is called each time that some of the data is
  /// stable, or has failed.
  explicit WriteBehind(Session& session, OnSettled on_settled = {});

  /// Copies `data` before the first suspension, and ends once the write budget has room for more.
  /// The data is sent with the credential of `file`, even if this task is cancelled.
  io::Task<> write(std::shared_ptr<const File> file, std::uint64_t offset,
                   std::span<const std::byte> data);
  /// Ends when all that was written before is stable, or has failed.
  io::Task<> flush();
  bool holds_data() const noexcept { return !chunks_.empty(); }
  /// While calls are in flight: the time of the last progress.
  TimePoint waiting_since() const noexcept { return waiting_since_; }

  /// Data that fails is dropped, so whoever wrote must look at these afterwards.
  std::uint64_t failures() const noexcept { return failures_; }
  std::error_code last_failure() const noexcept { return last_failure_; }

 private:
  struct Chunk {
    std::shared_ptr<const File> file;
    std::uint64_t offset = 0;
    std::vector<std::byte> data;
    std::uint64_t last_write = 0;  // sequence number of its latest write
  };

  void start_pump();
  io::Task<> pump(std::shared_ptr<WriteBehind> self);
  bool commit_is_due() const noexcept;
  io::Task<> send_batch();
  io::Task<> send(Chunk& chunk);
  io::Task<> commit();
  const File* file_to_commit() const noexcept override;
  io::Task<> send_again() override;
  void note_failure(std::error_code error);
  void drop_sent();
  void drop_all();

  Session& session_;
  WriteBudget& budget_;
  OnSettled on_settled_;
  Timer commit_soon_;                          // so that an idle file frees its write budget
  std::shared_ptr<const File> last_accepted_;  // a user who may commit
  std::deque<Chunk> chunks_;
  std::size_t sent_ = 0;  // how many leading chunks are in flight or answered
  std::size_t sent_bytes_ = 0;
  std::uint64_t writes_ = 0;
  std::uint64_t wanted_through_ = 0;
  std::uint64_t done_through_ = 0;
  io::WaitQueue settled_;
  bool pumping_ = false;
  bool timed_out_ = false;
  std::uint64_t failures_ = 0;
  std::uint64_t settled_failures_ = 0;
  std::error_code last_failure_;
  TimePoint waiting_since_;
};

}  // namespace keyhole::client
