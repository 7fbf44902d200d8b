#pragma once

#include <sys/uio.h>

#include <deque>
#include <memory>
#include <vector>

#include "keyhole/client/session.hpp"

namespace keyhole::client {

/// Read-ahead for one open file. Once reads are sequential it keeps full-sized READs in flight
/// ahead of them, since the kernel's own window is too short. It uses only the pool's free buffers.
class ReadAhead {
 public:
  struct Block;
  /// `pieces` stay valid for as long as this does.
  struct Data {
    std::vector<std::shared_ptr<const Block>> blocks;
    std::vector<iovec> pieces;
  };

  /// What is known of the file. Blocks of another version are dropped.
  struct State {
    std::uint64_t version = 0;
    std::uint64_t size = 0;
  };

  ReadAhead(Session& session, File file, bool enabled)
      : session_(session), file_(std::move(file)), enabled_(enabled) {}

  io::Task<Data> read(std::uint64_t offset, std::size_t size, State state);

 private:
  void follow(std::uint64_t offset, std::size_t size, State state);
  std::vector<std::shared_ptr<const Block>> blocks_covering(std::uint64_t offset,
                                                            std::size_t size) const;
  io::Task<std::shared_ptr<const Block>> read_now(std::uint64_t offset, std::size_t size);

  Session& session_;
  File file_;
  bool enabled_;
  std::deque<std::shared_ptr<Block>> blocks_;  // by offset, with no gaps
  std::uint64_t version_ = 0;
  std::uint64_t expected_ = 0;
  std::uint64_t streak_ = 0;
};

}  // namespace keyhole::client
