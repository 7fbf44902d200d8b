#pragma once

#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/client/core/transfer.hpp"
#include "keyhole/client/net/connections.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/os/process_mark.hpp"

namespace keyhole::client {

struct Session::State {
  State(io::EventLoop& event_loop, Url target);

  /// These throw std::system_error unless mounted, and the second also if the client is read-only.
  Backend& mounted();
  Backend& writable();

  rpc::CallObserver make_observer();

  template <class Memory>
  io::Task<std::size_t> transfer(Transfer::Kind kind, File file, std::uint64_t offset,
                                 Memory extents);

  io::ProcessMark process;
  io::EventLoop& loop;
  Url url;
  MemoryRegistry memory;
  BufferPool pool;
  RegisteredMemory known_pool;
  Recycler<Transfer::Piece> pieces;
  SessionResources resources{loop, pool};
  Connections connections;
  std::unique_ptr<Backend> backend;

  std::string export_path;
  File root;
  std::uint32_t read_size = 0;
  std::uint32_t write_size = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
};

}  // namespace keyhole::client
