#include "keyhole/rpcrdma/fabric/soft/pinner.hpp"

#include <liburing.h>

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/pages.hpp"
#include "keyhole/registration/pin_budget.hpp"

namespace keyhole::fabric::soft {
namespace {

constexpr std::uint32_t buffer_slots = 8192;
constexpr std::size_t most_per_slot = 1024 * MiB;  // io_uring's limit

std::error_code unavailable(const std::string& why) {
  return make_error(Errc::unsupported,
                    "pinning=pinned needs io_uring here, but " + why + "; use pinning=on-demand");
}

void check_setup(int result) {
  if (result == -ENOMEM) throw_if(pin_budget::exhausted_error());
  if (result < 0) throw_if(unavailable("that failed: " + errno_error(-result).message()));
}

}  // namespace

void Pinner::CloseRing::operator()(io_uring* ring) const noexcept {
  io_uring_queue_exit(ring);
  delete ring;
}

Pinner::Pinner() {
  auto ring = std::make_unique<io_uring>();
  check_setup(io_uring_queue_init(1, ring.get(), 0));
  ring_.reset(ring.release());
  check_setup(io_uring_register_buffers_sparse(ring_.get(), buffer_slots));
  require_prompt_unpinning();
}

Pinner::~Pinner() = default;

std::error_code Pinner::pin(Extent extent, std::vector<std::uint32_t>& slots) {
  while (!extent.empty()) {
    if (free_slots_.empty()) {
      if (used_slots_ == buffer_slots) return make_error(Errc::busy);
      free_slots_.reserve(used_slots_ + 1);  // so that unpin() cannot fail
      free_slots_.push_back(used_slots_++);
    }
    const Extent part = extent.first(std::min(extent.size(), most_per_slot));
    const int result = update(free_slots_.back(), part);
    if (result == -ENOMEM) return pin_budget::exhausted_error();
    if (result < 0) return make_error(Errc::unpinnable);  // read-only, or backed by a file
    slots.push_back(free_slots_.back());
    free_slots_.pop_back();
    extent = extent.subspan(part.size());
  }
  return {};
}

void Pinner::unpin(std::vector<std::uint32_t>& slots) noexcept {
  for (const std::uint32_t slot : slots) {
    update(slot, {});
    free_slots_.push_back(slot);
  }
  slots.clear();
}

int Pinner::update(std::uint32_t slot, Extent extent, std::uint64_t tag) noexcept {
  const iovec buffer{extent.data(), extent.size()};
  const __u64 tags = tag;
  return io_uring_register_buffers_update_tag(ring_.get(), slot, &buffer, &tags, 1);
}

// Older kernels release a replaced buffer a second later, so pinning for each I/O would exhaust any
// limit. A tagged buffer posts a completion when it is really released.
void Pinner::require_prompt_unpinning() {
  const Pages page(1);
  check_setup(update(0, page.bytes(), 1));
  check_setup(update(0, {}));
  io_uring_cqe* released = nullptr;
  if (io_uring_peek_cqe(ring_.get(), &released) != 0) {
    throw_if(unavailable("this kernel delays its unpinning"));
  }
  io_uring_cqe_seen(ring_.get(), released);
}

}  // namespace keyhole::fabric::soft
