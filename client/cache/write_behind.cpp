#include "keyhole/client/cache/write_behind.hpp"

#include <algorithm>

#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"

namespace keyhole::client {
namespace {

constexpr std::size_t most_in_batch = 32;
constexpr std::size_t commit_after = 32 * MiB;
constexpr std::size_t chunk_overhead = 128;
constexpr Duration longest_uncommitted = std::chrono::seconds(5);

}  // namespace

WriteBehind::WriteBehind(Session& session, OnSettled on_settled)
    : session_(session),
      budget_(session.resources().write_budget),
      on_settled_(std::move(on_settled)),
      commit_soon_(session.loop(), [this] {
        wanted_through_ = writes_;
        start_pump();
      }) {}

io::Task<> WriteBehind::write(std::shared_ptr<const File> file, std::uint64_t offset,
                              std::span<const std::byte> data) {
  if (!commit_soon_.running()) commit_soon_.expire_after(longest_uncommitted);
  const Chunk* const last = chunks_.size() > sent_ ? &chunks_.back() : nullptr;
  if (last == nullptr || last->file != file || last->offset + last->data.size() != offset ||
      last->data.size() + data.size() > session_.write_size()) {
    chunks_.push_back({std::move(file), offset});
    budget_.held += chunk_overhead;
  }
  chunks_.back().data.insert(chunks_.back().data.end(), data.begin(), data.end());
  const std::uint64_t number = chunks_.back().last_write = ++writes_;
  budget_.held += data.size();
  // Other files may be holding the budget, so this write waits at most for its own COMMIT.
  if (budget_.held > budget_.limit) wanted_through_ = number;
  start_pump();
  co_await session_.resources().waiters.until(
      budget_.freed, [&] { return budget_.held <= budget_.limit || done_through_ >= number; });
}

io::Task<> WriteBehind::flush() {
  const std::uint64_t number = wanted_through_ = writes_;
  start_pump();
  co_await session_.resources().waiters.until(settled_, [&] { return done_through_ >= number; });
}

void WriteBehind::start_pump() {
  if (std::exchange(pumping_, true)) return;
  waiting_since_ = session_.loop().now();
  io::detach(pump(shared_from_this()));
}

io::Task<> WriteBehind::pump([[maybe_unused]] std::shared_ptr<WriteBehind> self) {
  while (commit_is_due() || sent_ < chunks_.size()) {
    io::Task<> step = commit_is_due() ? commit() : send_batch();
    co_await std::move(step);
    // After a timeout the rest is dropped, since each further step would wait for its own timeout.
    if (std::exchange(timed_out_, false)) drop_all();
  }
  pumping_ = false;
}

bool WriteBehind::commit_is_due() const noexcept {
  return sent_bytes_ >= commit_after || (sent_ > 0 && wanted_through_ > done_through_ &&
                                         chunks_[sent_ - 1].last_write >= wanted_through_);
}

// The server may run a batch in any order, so none of its chunks overlap.
io::Task<> WriteBehind::send_batch() {
  io::TaskGroup batch(most_in_batch);
  const std::size_t first = sent_;
  while (sent_ < chunks_.size() && sent_ - first < most_in_batch) {
    Chunk& next = chunks_[sent_];
    const auto overlaps = [&](const Chunk& other) {
      return other.offset < next.offset + next.data.size() &&
             next.offset < other.offset + other.data.size();
    };
    const auto start = chunks_.begin();
    if (std::any_of(start + static_cast<std::ptrdiff_t>(first),
                    start + static_cast<std::ptrdiff_t>(sent_), overlaps))
      break;
    ++sent_;
    sent_bytes_ += next.data.size() + chunk_overhead;
    co_await batch.spawn(send(next));
  }
  co_await batch.join();
}

io::Task<> WriteBehind::send(Chunk& chunk) {
  try {
    co_await session_.write(*chunk.file, chunk.offset, Extent(chunk.data), Durability::unstable);
    last_accepted_ = chunk.file;
  } catch (const std::system_error& failure) {
    note_failure(failure.code());
  }
  waiting_since_ = session_.loop().now();
}

io::Task<> WriteBehind::commit() {
  try {
    co_await make_stable(session_, *this);
  } catch (const std::system_error& failure) {
    note_failure(failure.code());
  }
  waiting_since_ = session_.loop().now();
  drop_sent();
}

const File* WriteBehind::file_to_commit() const noexcept {
  return timed_out_ ? nullptr : last_accepted_.get();
}

io::Task<> WriteBehind::send_again() {
  const std::size_t lost = std::exchange(sent_, 0);
  sent_bytes_ = 0;
  while (sent_ < lost && !timed_out_) co_await send_batch();
}

void WriteBehind::note_failure(std::error_code error) {
  ++failures_;
  last_failure_ = error;
  timed_out_ = timed_out_ || error == std::errc::timed_out;
}

void WriteBehind::drop_all() {
  for (; sent_ < chunks_.size(); ++sent_)
    sent_bytes_ += chunks_[sent_].data.size() + chunk_overhead;
  if (sent_ > 0) drop_sent();
}

void WriteBehind::drop_sent() {
  done_through_ = chunks_[sent_ - 1].last_write;
  chunks_.erase(chunks_.begin(),
                chunks_.begin() + static_cast<std::ptrdiff_t>(std::exchange(sent_, 0)));
  budget_.held -= std::exchange(sent_bytes_, 0);
  if (chunks_.empty()) commit_soon_.cancel();
  last_accepted_.reset();
  const bool failed = std::exchange(settled_failures_, failures_) != failures_;
  if (on_settled_) on_settled_(failed ? last_failure_ : std::error_code());
  settled_.notify();
  budget_.freed.notify();
}

}  // namespace keyhole::client
