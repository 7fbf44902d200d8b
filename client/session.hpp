#pragma once

#include <memory>
#include <string>
#include <vector>

#include "keyhole/client/buffer_queue.hpp"
#include "keyhole/client/file.hpp"
#include "keyhole/client/process_mark.hpp"
#include "keyhole/client/url.hpp"
#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/registration/counters.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/io/task.hpp"
#include "keyhole/rpcrdma/nfs3/procedures.hpp"
#include "keyhole/rpcrdma/rpc/connection_info.hpp"

namespace keyhole {

struct ClientStatistics {
  std::optional<rpc::ConnectionInfo> connection;  ///< nothing until there has been one
  std::uint32_t read_size = 0;                    ///< the most in one READ; 0 until mounted
  std::uint32_t write_size = 0;
  Counters counters;
};

namespace client {

/// The memory that a session's files hold between them, until their writes are stable.
struct WriteBudget {
  std::size_t limit = 96 * MiB;
  std::size_t held = 0;
};

/// How often the same data is sent again to a server that keeps losing it.
inline constexpr int most_replays = 20;

/// The NFS client without Asio: each operation is a coroutine for its event loop, which throws
/// std::system_error. keyhole::Client is the interface for programs, and documents the operations.
class Session : NonMovable {
 public:
  Session(io::EventLoop& loop, Url url);
  ~Session();

  const ProcessMark& process() const noexcept;
  io::EventLoop& loop() const noexcept;
  const Url& url() const noexcept;
  BufferPool& buffers() const noexcept;
  MemoryRegistry& memory() const noexcept;

  // From here on, only on the loop. A task may be made anywhere, but must be started there.

  ClientStatistics statistics() const;
  std::size_t read_size() const noexcept;
  std::size_t write_size() const noexcept;
  const std::string& export_path() const noexcept;
  /// For tasks that wait for one another. cancel() and close() reach them.
  io::Waiters& waiters() const noexcept;
  BufferQueue& buffer_queue() const noexcept;
  WriteBudget& write_budget() const noexcept;
  void cancel(io::OperationId operation);
  void close();

  io::Task<> ping();
  io::Task<std::vector<ExportEntry>> exports();
  io::Task<> mount();
  io::Task<> switch_strategy(std::string name);
  io::Task<File> open(std::string path, FollowLink follow);

  io::Task<nfs3::Attributes> stat(File file);
  io::Task<nfs3::Attributes> set_attributes(File file, nfs3::NewAttributes attributes);
  io::Task<Permissions> access(File file, std::uint32_t rights);
  io::Task<FileSystemUsage> usage(File file);
  io::Task<FileSystemLimits> limits(File file);

  io::Task<File> lookup(File directory, std::string name);
  io::Task<std::vector<DirectoryEntry>> list(File directory);
  io::Task<DirectoryPage> list_page(File directory, DirectoryCursor from);
  io::Task<File> create(File directory, std::string name, std::uint32_t mode);
  io::Task<File> create_exclusively(File directory, std::string name, std::uint32_t mode);
  io::Task<File> make_node(File directory, std::string name, nfs3::MakeNode::What what);
  io::Task<File> link(File file, File directory, std::string name);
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
  /// Throws LocalError for the descriptor's failures.
  io::Task<std::uint64_t> receive(File file, int descriptor, Progress on_progress);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace client
}  // namespace keyhole
