#pragma once

#include <sys/uio.h>

#include <deque>
#include <memory>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "keyhole/client/cache/data_loop.hpp"
#include "keyhole/client/cache/overlay.hpp"

namespace keyhole::client {

/// Read-ahead for one open file. Once reads are sequential it keeps full-sized READs in flight
/// ahead of them, since the kernel's own window is too short. It uses only the pool's free buffers.
class ReadAhead {
 public:
  struct Block;
  using Blocks = boost::container::small_vector<std::shared_ptr<const Block>, 2>;
  /// `pieces` stay valid for as long as this does.
  struct Data {
    Blocks blocks;
    boost::container::small_vector<iovec, 2> pieces;
  };

  /// What is known of the file. Blocks of another version are dropped.
  struct State {
    std::uint64_t version = 0;
    std::uint64_t size = 0;
  };

  ReadAhead(Session& session, DataLoops& loops, File file, bool enabled)
      : session_(session), loops_(loops), file_(std::move(file)), enabled_(enabled) {}

  io::Task<Data> read(std::uint64_t offset, std::size_t size, State state);
  /// For a file that has written data which is not yet stable. It reads nothing ahead.
  io::Task<Data> read_under(Overlay overlay, std::uint64_t offset, std::size_t size);

 private:
  void follow(std::uint64_t offset, std::size_t size, State state);
  Blocks blocks_covering(std::uint64_t offset, std::size_t size) const;

  Session& session_;
  DataLoops& loops_;
  File file_;
  bool enabled_;
  std::deque<std::shared_ptr<Block>> blocks_;  // by offset, with no gaps
  std::uint64_t version_ = 0;
  std::uint64_t expected_ = 0;
  std::uint64_t streak_ = 0;
};

}  // namespace keyhole::client
