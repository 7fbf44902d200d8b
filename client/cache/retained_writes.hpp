#pragma once

#include <deque>
#include <map>

#include "keyhole/client/cache/replay.hpp"
#include "keyhole/client/core/data_calls.hpp"
#include "keyhole/rpcrdma/io/coro/waiters.hpp"

namespace keyhole::client {

/// Copies of a session's unstable writes, kept until they are stable. With several servers, losing
/// one is to be no error, so its writes must be sent to another.
class RetainedWrites : NonMovable {
 public:
  static constexpr std::size_t limit = 96 * MiB;

  RetainedWrites(DataCalls& calls, io::Waiters& waiters);
  ~RetainedWrites();

  /// Whether copies lie beyond that size. A server that reports it may have lost them.
  bool goes_beyond(const File& file, std::uint64_t size) const;
  io::Task<std::size_t> read(File file, std::uint64_t offset, Extents memory);
  io::Task<std::size_t> write_unstable(File file, std::uint64_t offset, Extents memory);
  /// For any other change to the file's data or times, which a later replay would undo. If the
  /// copies cannot be made stable they are dropped, and the next sync says so.
  io::Task<> make_way(File file);
  /// Returns false if there was nothing to do. After a failure the copies stay.
  io::Task<bool> sync(File file);

 private:
  class Record;
  using Key = std::vector<std::byte>;

  static Key key_of(const File& file);
  std::shared_ptr<Record> find(const File& file) const;
  io::Task<> settle(std::shared_ptr<Record> record);
  io::Task<> settle_or_drop(std::shared_ptr<Record> record);
  void forget_if_idle(const Record& record);

  DataCalls& calls_;
  io::Waiters& waiters_;
  std::size_t held_ = 0;
  std::map<Key, std::shared_ptr<Record>> records_;
};

}  // namespace keyhole::client
