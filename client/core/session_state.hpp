#pragma once

#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/client/core/transfer.hpp"
#include "keyhole/client/net/connections.hpp"
#include "keyhole/client/net/remote_call.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/os/process_mark.hpp"

namespace keyhole::client {

struct Session::State {
  State(io::EventLoop& event_loop, Url target);

  /// These throw std::system_error unless mounted.
  Connections& mounted();
  CallTarget target(const File& file) { return {mounted().next_nfs(), file}; }
  /// These also throw if the client is read-only.
  Connections& writable();
  CallTarget target_to_change(const File& file) { return {writable().next_nfs(), file}; }

  io::ProcessMark process;
  io::EventLoop& loop;
  Url url;
  MemoryRegistry memory;
  BufferPool pool;
  RegisteredMemory known_pool;
  Recycler<Transfer::Piece> pieces;
  SessionResources resources{loop, pool};
  Connections connections;
  bool has_readdirplus;

  std::string export_path;
  File root;
  std::uint32_t read_size = 0;
  std::uint32_t write_size = 0;
};

}  // namespace keyhole::client
