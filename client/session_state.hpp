#pragma once

#include "keyhole/client/connections.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/client/transfer.hpp"

namespace keyhole::client {

struct Session::State {
  State(io::EventLoop& event_loop, Url target);

  /// Throws std::system_error unless mounted.
  rpc::Client& nfs() const;

  io::EventLoop& loop;
  Url url;
  MemoryRegistry memory;
  BufferPool pool;
  RegisteredMemory known_pool;
  Recycler<Transfer::Piece> pieces;
  Connections connections;

  std::string export_path;
  File root;
  std::uint32_t read_size = 0;
  std::uint32_t write_size = 0;
};

}  // namespace keyhole::client
