#include "keyhole/client/cache/read_ahead.hpp"

#include <algorithm>

#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"

namespace keyhole::client {
namespace {

constexpr std::size_t least_streak = 256 * KiB;
constexpr std::size_t longest_window = 4 * MiB;
// The kernel's requests overlap in time, and so come a little out of order.
constexpr std::uint64_t slack = 512 * KiB;

}  // namespace

struct ReadAhead::Block {
  std::uint64_t end() const noexcept { return offset + memory.size(); }

  std::uint64_t offset = 0;
  Buffer pooled;
  std::vector<std::byte> own;
  Extent memory;
  std::size_t filled = 0;
  bool done = false;
  bool failed = false;
  mutable io::WaitQueue readers;
};

namespace {

io::Task<> prefetch(DataLoop& loop, File file, std::shared_ptr<ReadAhead::Block> block) {
  try {
    block->filled = co_await loop.read(file, block->offset, block->memory);
  } catch (const std::system_error&) {
    block->failed = true;  // the reader of this block will retry, and get the error
  }
  block->done = true;
  block->readers.notify();
}

std::shared_ptr<ReadAhead::Block> make_block(DataLoop& loop, std::uint64_t offset,
                                             std::size_t size) {
  auto block = std::allocate_shared<ReadAhead::Block>(io::BlockAllocator<void>());
  block->offset = offset;
  block->pooled = loop.session().buffers().try_allocate(size);
  if (!block->pooled) block->own.resize(size);
  block->memory = block->pooled ? block->pooled.bytes() : Extent(block->own);
  return block;
}

ReadAhead::Data data_in(const std::shared_ptr<ReadAhead::Block>& block) {
  return {{block}, {{block->memory.data(), block->filled}}};
}

}  // namespace

io::Task<ReadAhead::Data> ReadAhead::read(std::uint64_t offset, std::size_t size, State state) {
  if (enabled_) follow(offset, size, state);
  Data data{blocks_covering(offset, size)};
  for (const auto& block : data.blocks)
    co_await session_.resources().waiters.until(block->readers, [&] { return block->done; });
  if (data.blocks.empty() || std::ranges::any_of(data.blocks, &Block::failed)) {
    DataLoop& loop = loops_.next();
    const std::shared_ptr<Block> block = make_block(loop, offset, size);
    block->filled = co_await loop.read(file_, offset, block->memory);
    co_return data_in(block);
  }
  for (const auto& block : data.blocks) {
    const std::uint64_t start = std::max(offset, block->offset);
    const std::uint64_t end = std::min(offset + size, block->offset + block->filled);
    if (start < end) data.pieces.push_back({&block->memory[start - block->offset], end - start});
    if (block->filled < block->memory.size()) break;
  }
  co_return data;
}

io::Task<ReadAhead::Data> ReadAhead::read_under(Overlay overlay, std::uint64_t offset,
                                                std::size_t size) {
  DataLoop& loop = loops_.next();
  const std::shared_ptr<Block> block = make_block(loop, offset, size);
  if (!overlay.covers_all()) block->filled = co_await loop.read(file_, offset, block->memory);
  block->filled = overlay.apply(block->memory, block->filled);
  co_return data_in(block);
}

void ReadAhead::follow(std::uint64_t offset, std::size_t size, State state) {
  const bool sequential = offset <= expected_ + slack && expected_ <= offset + slack;
  if (std::exchange(version_, state.version) != state.version || !sequential) {
    blocks_.clear();
    streak_ = 0;
  }
  streak_ += size;
  expected_ = sequential ? std::max(expected_, offset + size) : offset + size;
  while (!blocks_.empty() && blocks_.front()->end() <= offset) blocks_.pop_front();
  if (streak_ < least_streak) return;

  const std::uint64_t limit =
      std::min(state.size, expected_ + std::min<std::uint64_t>(2 * streak_, longest_window));
  for (std::uint64_t next = blocks_.empty() ? expected_ : blocks_.back()->end(); next < limit;
       next = blocks_.back()->end()) {
    DataLoop& loop = loops_.next();
    BufferPool& pool = loop.session().buffers();
    Buffer buffer = pool.try_allocate(std::min(session_.read_size(), pool.memory().size()));
    if (!buffer) return;
    Block& block = *blocks_.emplace_back(std::make_shared<Block>());
    block.offset = next;
    block.memory = buffer.bytes();
    block.pooled = std::move(buffer);
    io::detach(prefetch(loop, file_, blocks_.back()));
  }
}

// Returns no blocks unless they cover the whole range.
ReadAhead::Blocks ReadAhead::blocks_covering(std::uint64_t offset, std::size_t size) const {
  Blocks covering;
  if (blocks_.empty() || offset < blocks_.front()->offset || offset + size > blocks_.back()->end())
    return covering;
  for (const auto& block : blocks_) {
    if (block->offset < offset + size && offset < block->end()) covering.push_back(block);
  }
  return covering;
}

}  // namespace keyhole::client
