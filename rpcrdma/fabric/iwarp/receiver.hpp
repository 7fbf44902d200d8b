#pragma once

#include <optional>
#include <system_error>
#include <vector>

#include "keyhole/rpcrdma/fabric/iwarp/frame_reader.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/reads.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/startup.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/terminate.hpp"
#include "keyhole/rpcrdma/fabric/soft/endpoint.hpp"

namespace keyhole::fabric::iwarp {

/// The inbound half of an RDMAP stream: checks each segment, and places or delivers it. No I/O.
class Receiver final : FrameReader::Sink, NonMovable {
 public:
  Receiver(soft::Endpoint& queues, Reads& reads, const MpaParameters& parameters);

  /// The buffers for the next read from the socket. Empty if the stream has failed.
  std::span<iovec> prepare(bool expect_bulk);
  /// Returns false if the stream has failed.
  bool commit(std::size_t size);

  /// Whether any FPDU has arrived. Until then the MPA responder must not send.
  bool heard_from_peer() const noexcept { return heard_; }

  std::error_code failure() const noexcept { return failure_; }
  bool got_terminate() const noexcept { return failure_ && terminate_body_.empty(); }
  /// The body of the Terminate that the failure calls for; empty if none.
  std::span<const std::byte> terminate_body() const noexcept { return terminate_body_; }

  /// As Endpoint::shrink().
  bool shrink() const noexcept {
    frames_.shrink();
    return !receive_;
  }

  /// Completes a half-filled receive as flushed.
  void abandon();

 private:
  bool on_frame(std::span<const std::byte> ulpdu) override;
  Extents locate(const SegmentHeader& header, std::size_t done, std::size_t size) override;
  bool on_placed(const SegmentHeader& header, std::size_t size, std::size_t buffered) override;

  Violation resolve_tagged(const SegmentHeader& header, std::size_t done, std::size_t size);
  Violation accept_tagged(const SegmentHeader& header, std::span<const std::byte> payload);
  Violation accept_untagged(const SegmentHeader& header, std::span<const std::byte> payload);
  Violation accept_send(const SegmentHeader& header, std::span<const std::byte> payload);
  Violation accept_read_request(const SegmentHeader& header, std::span<const std::byte> payload);
  bool fail(Violation violation, std::span<const std::byte> segment = {});

  soft::Endpoint& queues_;
  Reads& reads_;
  std::size_t inbound_reads_;
  FrameReader frames_;
  soft::Target target_;

  std::uint32_t next_send_ = 1;
  std::uint32_t next_read_request_ = 1;
  std::optional<soft::Endpoint::Receive> receive_;
  std::uint32_t received_ = 0;

  bool heard_ = false;
  std::error_code failure_;
  std::vector<std::byte> terminate_body_;
};

}  // namespace keyhole::fabric::iwarp
