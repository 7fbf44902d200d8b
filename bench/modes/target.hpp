#pragma once

#include <filesystem>
#include <memory>
#include <thread>

#include "keyhole/bench/site.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"
#include "keyhole/server/server.hpp"

namespace keyhole::bench {

/// A server in this process, on a folder that lasts as long as it does.
class OwnServer : NonMovable {
 public:
  /// It has a thread of its own, unless the fabric is `loop`, which must run on `client_loop`.
  OwnServer(const Site& site, io::OwnedLoop& client_loop, Duration poll);
  ~OwnServer();

  Url url() const;
  std::uint16_t tcp_port() const { return server_->tcp_address().port(); }
  ServerStatistics statistics() const { return server_->statistics(); }
  bool has_own_thread() const noexcept { return thread_.joinable(); }

 private:
  struct Folder : keyhole::NonMovable {
    Folder();
    ~Folder();
    std::filesystem::path path;
  };

  Site site_;
  Folder folder_;
  io::OwnedLoop loop_;
  std::unique_ptr<Server> server_;
  std::thread thread_;
};

/// A folder on a server, and in it the two files that are read and written while this lives.
class Target : NonMovable {
 public:
  static constexpr std::uint64_t file_size = 32 * MiB;

  enum class Owner : std::uint8_t { this_process, another };

  /// A `tcp_port` of 0 is the usual one. Throws std::system_error.
  Target(io::OwnedLoop& loop, Url url, std::uint16_t tcp_port, Owner owner);
  ~Target();

  io::OwnedLoop& loop() const noexcept { return loop_; }
  const Url& url() const noexcept { return session_.url(); }
  Url tcp_url() const;
  bool is_own() const noexcept { return owner_ == Owner::this_process; }
  /// Its contents are those of stamp() with no salt.
  const File& source() const noexcept { return source_; }
  const File& sink() const noexcept { return sink_; }

  /// Fills `block` with what belongs at `offset`: words that are different everywhere.
  static void stamp(Extent block, std::uint64_t offset, std::uint64_t salt) noexcept;
  static bool has_stamp(Extent block, std::uint64_t offset, std::uint64_t salt) noexcept;

 private:
  io::Task<> create_files();
  void remove_files() noexcept;

  io::OwnedLoop& loop_;
  client::Session session_;
  std::uint16_t tcp_port_;
  Owner owner_;
  File folder_;
  std::vector<std::string> names_;
  File source_;
  File sink_;
};

}  // namespace keyhole::bench
