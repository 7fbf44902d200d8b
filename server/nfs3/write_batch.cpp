#include "keyhole/server/nfs3/write_batch.hpp"

namespace keyhole::server {
namespace {

using std::chrono::steady_clock;

// After a slow write, the export's writes go to the workers for `pause_factor` times as long. So a
// file system that keeps blocking holds the loop up for little of the time, and being preempted
// once costs little.
constexpr Duration slow_write = std::chrono::milliseconds(2);
constexpr int pause_factor = 20;
constexpr Duration longest_pause = std::chrono::seconds(10);
// A blocked batch cannot be cancelled, so it may hold only this much of a connection's credits.
constexpr double most_share_of_a_batch = 1.0 / 4;

}  // namespace

void NfsService::WriteBatch::open(const rpc::ServerCall& first, const FileCache::File& file) {
  connection_ = &first.peer();
  file_ = file;
  claim_ = {first.peer().bits()};
  loop_.post(*this);
}

bool NfsService::WriteBatch::takes(const rpc::ServerCall& call,
                                   const FileCache::File& file) const noexcept {
  return connection_ == &call.peer() && file_ == file &&
         (claim_.share == 0 || claim_.share + call.share_of_connection() <= most_share_of_a_batch);
}

void NfsService::WriteBatch::add(Deferred& write) {
  writes_.push_back({&write});
  if (needs_isolation()) claim_.share += write.request().call.share_of_connection();
}

// Writes to tmpfs do not block, and a lone export that blocks the loop holds up only itself.
bool NfsService::WriteBatch::needs_isolation() const noexcept {
  return !file_->volume.tree.file_system().in_memory && service_.resources_.exports->size() > 1;
}

void NfsService::WriteBatch::run() {
  std::exchange(connection_, nullptr) != nullptr ? start() : finish();
}

// RWF_NOWAIT cannot be relied on for buffered writes, so any batch may block.
void NfsService::WriteBatch::start() {
  on_loop_ = true;
  took_ = {};
  if (!file_->volume.tree.file_system().in_memory &&
      loop_.now() < service_.resources_.slow_writes_until[&file_->volume]) {
    return pass_to_worker();
  }
  if (needs_isolation()) {
    // The kernel completes a disk read on the thread that submitted it, so that must not block.
    with_standby_ = service_.resources_.standby != nullptr &&
                    !service_.resources_.disk_reads.any_in_flight() &&
                    service_.resources_.standby->try_submit(*this);
    return with_standby_ ? void(++service_.resources_.writes_with_standby) : pass_to_worker();
  }
  execute();
  finish();
}

void NfsService::WriteBatch::pass_to_worker() {
  on_blocked();
  service_.resources_.workers.of(writes_.front().call->request().exported.volume())
      .submit(*this, Workers::Lane::plain, claim_);
}

void NfsService::WriteBatch::on_blocked() noexcept {
  on_loop_ = false;
  for (const Write& write : writes_) write.call->enter_drc();
}

void NfsService::WriteBatch::execute() noexcept {
  Volume& volume = file_->volume;
  const bool timed = !volume.tree.file_system().in_memory;
  const TimePoint start = timed ? steady_clock::now() : TimePoint();
  success_ = {.verifier = verifier_of(volume)};
  Wcc wcc;
  {
    const WccRecorder recorder(volume.wcc_races, file_->id, file_->descriptor.get(), wcc);
    for (Write& write : writes_)
      write.count = try_write(write.call->request(), *file_, recorder.before());
  }
  success_.file = to_wire(volume, wcc);
  if (timed) took_ = (steady_clock::now() - start) / writes_.size();
}

void NfsService::WriteBatch::finish() {
  if (std::exchange(with_standby_, false)) --service_.resources_.writes_with_standby;
  if (took_ > slow_write) {
    service_.resources_.slow_writes_until[&file_->volume] =
        loop_.now() + std::min(pause_factor * took_, longest_pause);
  }
  const bool removed = file_->is_removed();
  for (const auto& [call, count] : writes_) {
    Request& request = call->request();
    if (declined_) {
      call->decline();
      call->reply();
      continue;
    }
    if (!count || removed) {
      request.wrote_all = false;
      request.file = file_;
      call->run_procedure();
      continue;
    }
    success_.count = *count;
    request.succeed(success_);
    service_.statistics_.calls_on_loop += on_loop_ ? 1 : 0;
    call->reply();
  }
  declined_ = false;
  writes_.clear();
  file_.reset();
  service_.write_batches_.give_back(*this);
}

}  // namespace keyhole::server
