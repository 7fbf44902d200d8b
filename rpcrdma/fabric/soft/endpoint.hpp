#pragma once

#include <optional>
#include <string>
#include <vector>

#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/soft/domain.hpp"

namespace keyhole::fabric::soft {

/// The work queues that `iwarp` and `loop` have in common. They differ in how bytes reach the peer.
class Endpoint : public fabric::Endpoint {
 public:
  struct Receive {
    LocalSlice buffer;
    Completer* completer = nullptr;
  };

  void post(const KeyRequest& request) final;
  void post(const WorkRequest& transfer) final;
  void post_receive(LocalSlice buffer, Completer& completer) final;
  void disconnect(std::error_code reason) final;

  // These are for the fabric's own code, such as iWARP's Sender and Receiver.

  using fabric::Endpoint::complete;
  using fabric::Endpoint::counters;

  /// Posted, and not yet started.
  Fifo<WorkRequest>& transfers() noexcept { return transfers_; }
  /// The buffer that was posted last, which is the likeliest to be resident and in cache.
  std::optional<Receive> take_receive() noexcept;

  AccessError resolve(RemoteSlice slice, Access wanted, Target& target) const {
    return soft_domain_->resolve(slice, wanted, id_, target);
  }
  bool awaits_write(RemoteSlice slice) const {
    return !options().awaits_write || options().awaits_write(slice);
  }
  AccessError invalidate(RemoteKey key) noexcept { return soft_domain_->invalidate(key, id_); }

 protected:
  Endpoint(const io::Address& peer, const EndpointOptions& options);

  /// Opens the protection domain, and moves to State::ready. Throws std::system_error.
  void become_ready(const std::string& device, io::EventLoop& loop);

  /// Must stop touching memory, and complete as flushed what it has taken from the queues.
  virtual void on_disconnect() = 0;

  Fifo<KeyRequest>& key_requests() noexcept { return key_requests_; }
  void run_next_key_request();

 private:
  void reject(Completer* completer, const char* why);

  QueuePairId id_;
  Domain* soft_domain_ = nullptr;
  Fifo<KeyRequest> key_requests_;
  Fifo<WorkRequest> transfers_;
  std::vector<Receive> receives_;
};

}  // namespace keyhole::fabric::soft
