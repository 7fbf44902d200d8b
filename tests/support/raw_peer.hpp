#pragma once

#include <deque>
#include <list>

#include "keyhole/rpcrdma/fabric/seam/driver.hpp"
#include "keyhole/rpcrdma/transport/flow/receive_ring.hpp"
#include "keyhole/rpcrdma/transport/wire/private_data.hpp"
#include "support/connected.hpp"
#include "support/data.hpp"

namespace keyhole::test {

/// One end of a connection that says exactly what a test tells it to, in place of a requester or a
/// responder of ours.
class RawPeer final : fabric::Driver::Owner, transport::ReceiveRing::Listener {
 public:
  struct Message {
    Bytes bytes;
    std::optional<RemoteKey> invalidated;
  };

  RawPeer(io::OwnedLoop& loop, std::unique_ptr<fabric::Endpoint> endpoint, Bytes private_data)
      : loop_(loop),
        private_data_(std::move(private_data)),
        driver_(loop.loop(), std::move(endpoint), Duration::zero(), *this) {}
  ~RawPeer() { endpoint().disconnect(std::make_error_code(std::errc::operation_canceled)); }

  fabric::Endpoint& endpoint() const { return driver_.endpoint(); }
  std::size_t unread() const { return messages_.size(); }

  void await_established() {
    await([this] { return endpoint().state() >= fabric::Endpoint::State::established; });
  }

  Message receive() {
    await([this] { return !messages_.empty(); });
    Message message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

  void send(const Bytes& bytes, std::optional<RemoteKey> invalidate = std::nullopt) {
    endpoint().post({.local = keep(bytes, Access::none).local, .invalidate = invalidate});
  }

  void write(const Bytes& bytes, RemoteSlice target) {
    endpoint().post({.operation = fabric::WorkRequest::Operation::write,
                     .local = keep(bytes, Access::none).local,
                     .remote = target});
  }

  struct Memory {
    LocalSlice local;
    RemoteSlice remote;
  };

  /// A registered copy of `bytes`, which lasts as long as this peer.
  Memory keep(const Bytes& bytes, Access access) {
    const Extent page = pages_.emplace_back(bytes.size() + 1).bytes();
    std::ranges::copy(bytes, page.begin());
    const Region& region = regions_.emplace_back(*endpoint().domain(), page, access);
    return {region.local(page.first(bytes.size())), region.remote(page.first(bytes.size()))};
  }

 private:
  void await(const std::function<bool()>& done) {
    loop_.run_until([&] { return done() || endpoint().failed(); }, patience);
    if (!done())
      throw std::runtime_error("the raw peer gave up: " + endpoint().failure().message());
  }

  void on_ready() override {
    buffers_ = std::make_unique<transport::MessageBuffers>(*endpoint().domain(), 16, 8 * KiB);
    inbox_ = std::make_unique<transport::ReceiveRing>(endpoint(), *buffers_,
                                                      static_cast<Listener&>(*this));
    endpoint().establish(private_data_);
  }

  void on_closed(std::error_code /*reason*/) override {}

  void on_message(transport::ReceiveRing::Message& message) override {
    messages_.push_back({{message.bytes().begin(), message.bytes().end()}, message.invalidated()});
    message.release();
  }

  io::OwnedLoop& loop_;
  Bytes private_data_;
  std::list<Pages> pages_;
  fabric::Driver driver_;
  std::list<Region> regions_;
  std::unique_ptr<transport::MessageBuffers> buffers_;
  std::unique_ptr<transport::ReceiveRing> inbox_;
  std::deque<Message> messages_;
};

inline Bytes bytes_of(const transport::PrivateData& data) {
  const auto encoded = data.encode();
  return {encoded.begin(), encoded.end()};
}

}  // namespace keyhole::test
