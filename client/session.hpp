#pragma once

#include <memory>
#include <string>
#include <vector>

#include "keyhole/client/file.hpp"
#include "keyhole/client/url.hpp"
#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/registration/counters.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/io/task.hpp"
#include "keyhole/rpcrdma/rpc/connection_info.hpp"

namespace keyhole {

struct ClientStatistics {
  std::optional<rpc::ConnectionInfo> connection;  ///< nothing until there has been one
  std::uint32_t read_size = 0;                    ///< the most in one READ; 0 until mounted
  std::uint32_t write_size = 0;
  Counters counters;
};

namespace client {

/// The NFS client without Asio: each operation is a coroutine for its event loop, which throws
/// std::system_error. keyhole::Client is the interface for programs, and documents the operations.
class Session : NonMovable {
 public:
  Session(io::EventLoop& loop, Url url);
  ~Session();

  io::EventLoop& loop() const noexcept;
  const Url& url() const noexcept;
  BufferPool& buffers() const noexcept;
  MemoryRegistry& memory() const noexcept;

  // From here on, only on the loop. A task may be made anywhere, but must be started there.

  ClientStatistics statistics() const;
  std::size_t read_size() const noexcept;
  std::size_t write_size() const noexcept;
  void cancel(io::OperationId operation);
  void close();

  io::Task<> ping();
  io::Task<> mount();
  io::Task<> switch_strategy(std::string name);
  io::Task<File> open(std::string path, FollowLink follow);

  io::Task<nfs3::Attributes> stat(File file);
  io::Task<> set_attributes(File file, nfs3::NewAttributes attributes);

  io::Task<File> lookup(File directory, std::string name);
  io::Task<std::vector<DirectoryEntry>> list(File directory);
  io::Task<File> create(File directory, std::string name, std::uint32_t mode);
  io::Task<File> make_directory(File directory, std::string name, std::uint32_t mode);
  io::Task<File> make_symlink(File directory, std::string name, std::string target);
  io::Task<std::string> read_link(File link);
  io::Task<> remove(File directory, std::string name);
  io::Task<> remove_directory(File directory, std::string name);
  io::Task<> rename(File from_directory, std::string from, File to_directory, std::string to);

  io::Task<std::size_t> read(File file, std::uint64_t offset, Extent memory);
  io::Task<std::size_t> read(File file, std::uint64_t offset, Extents memory);
  io::Task<std::size_t> write(File file, std::uint64_t offset, Extent memory,
                              Durability durability);
  io::Task<std::size_t> write(File file, std::uint64_t offset, Extents memory,
                              Durability durability);
  io::Task<> sync(File file);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace client
}  // namespace keyhole
