#include "keyhole/server/exec/disk_reads.hpp"

namespace keyhole::server {
namespace {

constexpr unsigned most_in_flight = 256;
// Each slot keeps its buffer, so larger reads that need one go to the workers.
constexpr std::size_t bounce_size = 32 * KiB;

}  // namespace

bool DiskReads::open() {
  // The loop enters the kernel often, so a completion need not interrupt it. From Linux 5.19.
  int failure = io_uring_queue_init(most_in_flight, &ring_, IORING_SETUP_COOP_TASKRUN);
  if (failure == -EINVAL) failure = io_uring_queue_init(most_in_flight, &ring_, 0);
  if (failure != 0) {
    if (failure != -EMFILE && failure != -ENFILE) state_ = State::unavailable;
    return false;
  }
  state_ = State::open;
  // So that the reads of a stuck export cannot take all of the kernel's threads.
  std::array<unsigned, 2> bounded_and_unbounded{most_in_flight, 0};
  io_uring_register_iowq_max_workers(&ring_, bounded_and_unbounded.data());
  watch_ = loop_.watch(ring_.ring_fd, [this] { wake(); });
  slots_.resize(most_in_flight);
  for (Slot& slot : slots_) spare_.push_back(&slot);
  return true;
}

bool DiskReads::try_start(Reader& reader, const OpenFile& file, std::uint64_t offset, Extent room,
                          Workers& workers, const Workers::Claim& claim) {
  if ((state_ == State::unopened && !open()) || spare_.empty()) return false;
  Slot& slot = *spare_.back();
  slot.bounced.reset();
  if (const AlignedRange range(offset, room);
      file.caching == Caching::direct && !range.fits_room()) {
    if (range.size() > bounce_size) return false;
    if (slot.bounce.bytes().empty()) slot.bounce = Pages(bounce_size);
    slot.bounced = range;
    offset = range.start();
    room = slot.bounce.bytes().first(range.size());
  }
  slot.reader = &reader;
  slot.workers = claim.share > 0 ? &workers : nullptr;
  if (slot.workers != nullptr && !workers.try_claim(&slot, claim)) return false;
  spare_.pop_back();
  io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
  io_uring_prep_read(entry, file.descriptor.get(), room.data(), static_cast<unsigned>(room.size()),
                     offset);
  io_uring_sqe_set_data(entry, &slot);
  // Even the kernel's first, "non-blocking" try can wait for the disk, to map the file's blocks.
  // Where there are other exports, that must not happen on the loop.
  if (slot.workers != nullptr) io_uring_sqe_set_flags(entry, IOSQE_ASYNC);
  wake();
  return true;
}

void DiskReads::poll() {
  while (state_ == State::open && io_uring_cq_ready(&ring_) > 0) {
    io_uring_cqe* completion = nullptr;
    if (io_uring_peek_cqe(&ring_, &completion) != 0) return;
    Slot& slot = *static_cast<Slot*>(io_uring_cqe_get_data(completion));
    std::optional<std::size_t> size;
    if (completion->res >= 0) size = completion->res;
    io_uring_cqe_seen(&ring_, completion);
    if (size && slot.bounced) size = slot.bounced->copy_from(slot.bounce.bytes().first(*size));
    if (slot.workers != nullptr) slot.workers->end_claim(&slot);
    spare_.push_back(&slot);
    wake();
    slot.reader->on_read(size);
  }
}

// What the kernel does not take now stays queued for the next pass.
void DiskReads::flush() {
  expect_work(any_in_flight());
  if (state_ == State::open && io_uring_sq_ready(&ring_) > 0) {
    io_uring_submit(&ring_);
    wake();
  }
}

void DiskReads::arm() {
  if (any_in_flight()) watch_->await_readable();
}

void DiskReads::stop() noexcept {
  if (std::exchange(state_, State::unavailable) != State::open) return;
  const auto in_flight = static_cast<unsigned>(slots_.size() - spare_.size());
  while (io_uring_cq_ready(&ring_) < in_flight) {
    const int result = io_uring_submit_and_wait(&ring_, in_flight);
    if (result < 0 && result != -EINTR && result != -EAGAIN) break;
  }
  spare_.clear();
  slots_.clear();
  watch_.reset();
  io_uring_queue_exit(&ring_);
}

}  // namespace keyhole::server
