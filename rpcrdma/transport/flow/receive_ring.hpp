#pragma once

#include <deque>
#include <optional>

#include "keyhole/rpcrdma/fabric/seam/endpoint.hpp"
#include "keyhole/rpcrdma/rpc/xdr.hpp"
#include "keyhole/rpcrdma/transport/flow/message_buffers.hpp"

namespace keyhole::transport {

/// Keeps a connection's receives posted, and hands each message that arrives to a listener.
class ReceiveRing : NonMovable {
 public:
  class Message;

  class Listener {
   public:
    /// The message stays as it is until it is released.
    virtual void on_message(Message& message) = 0;

   protected:
    ~Listener() = default;
  };

  class Message final : Completer {
   public:
    Message(ReceiveRing& ring, LocalSlice buffer) : receives_(ring), buffer_(buffer) {}

    xdr::Bytes bytes() const noexcept { return {buffer_.data, length_}; }
    std::optional<RemoteKey> invalidated() const noexcept { return invalidated_; }

    /// Posts the buffer again.
    void release() { receives_.queue_.post_receive(buffer_, *this); }

   private:
    void on_completion(const Completion& completion) override {
      if (!completion.ok()) return;
      length_ = completion.length;
      invalidated_ = completion.invalidated;
      receives_.listener_.on_message(*this);
    }

    ReceiveRing& receives_;
    LocalSlice buffer_;
    std::uint32_t length_ = 0;
    std::optional<RemoteKey> invalidated_;
  };

  ReceiveRing(fabric::QueuePair& queue, const MessageBuffers& buffers, Listener& listener)
      : queue_(queue), listener_(listener) {
    for (std::size_t index = 0; index < buffers.receive_count(); ++index) {
      messages_.emplace_back(*this, buffers.receive_buffer(index)).release();
    }
  }

 private:
  fabric::QueuePair& queue_;
  Listener& listener_;
  std::deque<Message> messages_;
};

}  // namespace keyhole::transport
