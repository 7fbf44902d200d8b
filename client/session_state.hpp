#pragma once

#include "keyhole/client/commons.hpp"
#include "keyhole/client/connections.hpp"
#include "keyhole/client/remote_call.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/client/transfer.hpp"
#include "keyhole/rpcrdma/io/process_mark.hpp"

namespace keyhole::client {

struct Session::State {
  State(io::EventLoop& event_loop, Url target);

  /// These throw std::system_error unless mounted.
  Connections& mounted();
  Channel channel(const File& file) { return {mounted().next_nfs(), file}; }
  /// These also throw if the client is read-only.
  Connections& writable();
  Channel channel_to_change(const File& file) { return {writable().next_nfs(), file}; }

  io::ProcessMark process;
  io::EventLoop& loop;
  Url url;
  MemoryRegistry memory;
  BufferPool pool;
  RegisteredMemory known_pool;
  Recycler<Transfer::Piece> pieces;
  Commons commons{loop, pool};
  Connections connections;
  bool has_readdirplus;

  std::string export_path;
  File root;
  std::uint32_t read_size = 0;
  std::uint32_t write_size = 0;
};

}  // namespace keyhole::client
