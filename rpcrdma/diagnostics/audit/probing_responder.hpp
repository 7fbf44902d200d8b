#pragma once

#include <memory>
#include <optional>

#include "keyhole/rpcrdma/fabric/seam/driver.hpp"
#include "keyhole/rpcrdma/transport/flow/receive_ring.hpp"
#include "keyhole/rpcrdma/transport/wire/header.hpp"

namespace keyhole::diagnostics {

/// The audit's responder. It takes one call, and then posts what it is told to.
class ProbingResponder final : fabric::Driver::Owner, transport::ReceiveRing::Listener, Completer {
 public:
  /// It takes only a call that ends in `token`, since its port is open to the network.
  ProbingResponder(io::EventLoop& loop, std::unique_ptr<fabric::Endpoint> endpoint,
                   std::uint64_t token);
  ~ProbingResponder();

  bool failed() const noexcept { return driver_.endpoint().failed(); }
  /// The first segment of the call's chunk, once the call has come.
  const std::optional<RemoteSlice>& segment() const noexcept { return segment_; }

  /// The source of its RDMA Writes, and the sink of its RDMA Reads.
  Extent data() const noexcept { return data_.bytes(); }
  void start(fabric::WorkRequest::Operation operation, RemoteSlice remote);
  bool busy() const noexcept { return busy_; }

  /// Sends a message that answers no call. Its arrival shows that earlier accesses were accepted.
  void send_stray_message();
  /// Replies that the Write chunk, if any, was filled. With `invalidate`, by Send with Invalidate.
  void reply(bool invalidate);

 private:
  void on_ready() override;
  void on_closed(std::error_code /*reason*/) override {}
  void on_message(transport::ReceiveRing::Message& message) override;
  void on_completion(const Completion& /*completion*/) override { busy_ = false; }
  void send(const transport::Header& header, std::optional<RemoteKey> invalidate = std::nullopt);

  std::uint64_t token_;
  Pages data_{1};
  fabric::Driver driver_;
  Region data_region_;
  std::unique_ptr<transport::MessageBuffers> buffers_;
  std::unique_ptr<transport::ReceiveRing> receives_;
  transport::Header call_;
  std::optional<RemoteSlice> segment_;
  std::size_t sent_ = 0;
  bool busy_ = false;
};

}  // namespace keyhole::diagnostics
