#pragma once

#include <memory>
#include <vector>

#include "keyhole/registration/counters.hpp"
#include "keyhole/registration/non_movable.hpp"
#include "keyhole/server/config.hpp"

namespace boost::asio {
class io_context;
}

namespace keyhole {

/// An NFSv3 server for one directory. NFS and MOUNT are both served on its RDMA port and on its TCP
/// port. It may be made, asked and destroyed from any thread.
class Server : NonMovable {
 public:
  /// Starts to listen, and serves while `context` runs, which must outlive it.
  /// Throws std::system_error.
  Server(boost::asio::io_context& context, ServerConfig config);
  /// Waits for the file operations that are under way, and drops every connection.
  ~Server();

  /// The path that clients mount.
  const std::filesystem::path& export_path() const noexcept;
  /// With the ports that were chosen, where 0 was asked for.
  io::Address rdma_address() const noexcept;
  io::Address tcp_address() const noexcept;
  /// The fabrics that listen on the RDMA port.
  std::vector<fabric::Kind> fabrics() const;

  /// Of its connections on one of those.
  Counters counters(fabric::Kind fabric) const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace keyhole
