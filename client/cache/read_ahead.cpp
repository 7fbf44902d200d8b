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

io::Task<> prefetch(Session& session, File file, std::shared_ptr<ReadAhead::Block> block) {
  try {
    block->filled = co_await session.read(file, block->offset, block->memory);
  } catch (const std::system_error&) {
    block->failed = true;  // the reader of this block will retry, and get the error
  }
  block->done = true;
  block->readers.notify();
}

}  // namespace

io::Task<ReadAhead::Data> ReadAhead::read(std::uint64_t offset, std::size_t size, State state) {
  if (enabled_) follow(offset, size, state);
  Data data{blocks_covering(offset, size)};
  for (const auto& block : data.blocks)
    co_await session_.resources().waiters.until(block->readers, [&] { return block->done; });
  if (data.blocks.empty() || std::ranges::any_of(data.blocks, &Block::failed)) {
    const std::shared_ptr<const Block> block = co_await read_now(offset, size);
    data.blocks.assign(1, block);
  }
  for (const auto& block : data.blocks) {
    const std::uint64_t start = std::max(offset, block->offset);
    const std::uint64_t end = std::min(offset + size, block->offset + block->filled);
    if (start < end) data.pieces.push_back({&block->memory[start - block->offset], end - start});
    if (block->filled < block->memory.size()) break;
  }
  co_return data;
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
    Buffer buffer = session_.buffers().try_allocate(session_.read_size());
    if (!buffer) return;
    Block& block = *blocks_.emplace_back(std::make_shared<Block>());
    block.offset = next;
    block.memory = buffer.bytes();
    block.pooled = std::move(buffer);
    io::detach(prefetch(session_, file_, blocks_.back()));
  }
}

// Returns no blocks unless they cover the whole range.
std::vector<std::shared_ptr<const ReadAhead::Block>> ReadAhead::blocks_covering(
    std::uint64_t offset, std::size_t size) const {
  std::vector<std::shared_ptr<const Block>> covering;
  if (blocks_.empty() || offset < blocks_.front()->offset || offset + size > blocks_.back()->end())
    return covering;
  for (const auto& block : blocks_) {
    if (block->offset < offset + size && offset < block->end()) covering.push_back(block);
  }
  return covering;
}

io::Task<std::shared_ptr<const ReadAhead::Block>> ReadAhead::read_now(std::uint64_t offset,
                                                                      std::size_t size) {
  const auto block = std::make_shared<Block>();
  block->offset = offset;
  block->pooled = session_.buffers().try_allocate(size);
  if (!block->pooled) block->own.resize(size);
  block->memory = block->pooled ? block->pooled.bytes() : Extent(block->own);
  block->filled = co_await session_.read(file_, offset, block->memory);
  co_return block;
}

}  // namespace keyhole::client
