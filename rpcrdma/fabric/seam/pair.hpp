#pragma once

#include <memory>
#include <optional>

#include "keyhole/registration/pages.hpp"
#include "keyhole/registration/region.hpp"
#include "keyhole/rpcrdma/fabric/seam/driver.hpp"
#include "keyhole/rpcrdma/fabric/seam/fabric.hpp"
#include "keyhole/rpcrdma/io/asio_loop.hpp"

namespace keyhole::fabric {

/// Both ends of a connection in this process, driven by blocking calls, for finding out what a
/// device really does. The owner connects and exposes memory; the peer tries to reach it.
class Pair : NonMovable {
 public:
  /// `address` is one of this machine's, and `patience` limits each wait. Throws std::system_error
  /// if the ends cannot connect.
  Pair(io::OwnedLoop& loop, Kind kind, const io::Address& address,
       const EndpointOptions& owner_options, const EndpointOptions& peer_options,
       Duration patience = std::chrono::seconds(10));
  ~Pair();

  Endpoint& owner() const noexcept { return owner_->driver.endpoint(); }
  Endpoint& peer() const noexcept { return peer_->driver.endpoint(); }

  /// The peer writes `data` to `target`, or reads `source` into `data`. These return whether the
  /// connection survived it, and throw std::system_error if they cannot tell in time.
  bool write(std::span<const std::byte> data, RemoteSlice target);
  bool read(RemoteSlice source, Extent data);

  /// Sends a message to the owner and back, so that all that either side has posted has run.
  /// The one to the owner invalidates `key`, if given. Returns whether the connection survived.
  bool round_trip(std::optional<RemoteKey> key = std::nullopt);
  /// The rkey that the owner's receive completion reported as invalidated, in the last round trip.
  std::optional<RemoteKey> invalidated() const noexcept { return owner_->invalidated; }

  /// Stops both ends. Call it before destroying keys that posted requests may still name.
  void disconnect();

 private:
  struct End final : Driver::Owner, Completer {
    End(io::EventLoop& loop, std::unique_ptr<Endpoint> endpoint, std::uint64_t pair_token,
        bool passive);
    ~End();

    void on_ready() override;
    void on_closed(std::error_code /*reason*/) override {}
    void on_completion(const Completion& completion) override;
    void post_receive();
    void send(std::optional<RemoteKey> key);

    Pages memory;
    Driver driver;
    Region region;
    std::uint64_t token;
    bool accepts;
    std::size_t received = 0;
    std::optional<RemoteKey> invalidated;
  };

  bool transfer(WorkRequest::Operation operation, Extent data, RemoteSlice remote);
  bool deliver(End& from, End& to, std::optional<RemoteKey> key);
  bool wait(const std::function<bool()>& done);

  io::OwnedLoop& loop_;
  Duration patience_;
  std::unique_ptr<End> owner_;
  std::unique_ptr<End> peer_;
};

}  // namespace keyhole::fabric
