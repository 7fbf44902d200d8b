#include "keyhole/rpcrdma/transport/chunks/exposed_chunk.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/util/counted_copy.hpp"
#include "keyhole/rpcrdma/transport/chunks/chunk_plan.hpp"

namespace keyhole::transport {

std::error_code ExposedChunk::open(Strategy& strategy, ScratchPool& scratch, Counters& counters) {
  std::error_code error;
  if (!wanted() || mapping_ != nullptr) return error;

  if (copy_run_.empty()) {
    if (runs_.size() <= max_page_list) {
      mapping_ = strategy.map({runs_, direction_, max_segments}, error);
      if (!error || (error != Errc::too_many_segments && error != Errc::unpinnable)) return error;
      error.clear();
    }
    copy_ = scratch.allocate(total_size(runs_));
    copy_run_ = copy_.bytes();
    copy_for_peer(runs_, direction_, copy_run_, counters);
  }
  mapping_ = strategy.map({Extents(&copy_run_, 1), direction_, max_segments}, error);
  return error;
}

bool ExposedChunk::has_key(RemoteKey key) const noexcept {
  return std::ranges::count(segments(), key, &RemoteSlice::key) != 0;
}

bool ExposedChunk::covers(RemoteSlice slice) const noexcept {
  return std::ranges::any_of(segments(), [&](const RemoteSlice& segment) {
    return segment.key == slice.key && slice.length <= segment.length &&
           slice.address - segment.address <= segment.length - slice.length;
  });
}

bool ExposedChunk::accept_echo(const Chunk* echo) noexcept {
  written_ = 0;
  // RFC 8166 has an unused chunk come back with zero lengths, and RFC 8267 with no segments.
  if (echo == nullptr || echo->empty()) return true;
  const std::span<const RemoteSlice> offered = segments();
  if (echo->size() > offered.size()) return false;

  std::size_t total = 0;
  bool ended = false;
  for (std::size_t index = 0; index < echo->size(); ++index) {
    const std::uint32_t length = (*echo)[index].length;
    if (length > offered[index].length || (ended && length != 0)) return false;
    ended = length < offered[index].length;
    total += length;
  }
  written_ = total;
  return true;
}

Mapping::Fence ExposedChunk::close(std::optional<RemoteKey> invalidated, Completer& fenced) {
  if (mapping_ == nullptr) return Mapping::Fence::passed;
  return std::exchange(mapping_, nullptr)->unmap({written_, invalidated}, fenced);
}

void ExposedChunk::finish(Counters& counters) {
  if (!copy_run_.empty()) {
    copy_from_peer(copy_run_.first(written_), runs_, counters);
    copy_ = {};
    copy_run_ = {};
  }
  runs_.clear();
  written_ = 0;
}

}  // namespace keyhole::transport
