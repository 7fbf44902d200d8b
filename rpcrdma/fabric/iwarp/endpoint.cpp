#include "keyhole/rpcrdma/fabric/iwarp/endpoint.hpp"

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/receiver.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/sender.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"

namespace keyhole::fabric::iwarp {
namespace {

using Type = StartupFrame::Type;

// Bounds on one turn, so that a busy connection does not starve the others on its loop.
constexpr int reads_per_poll = 32;
constexpr int writes_per_flush = 4;

struct Stream {
  Stream(soft::Endpoint& queues, const MpaParameters& parameters, std::size_t max_ulpdu)
      : initiator(parameters.initiator),
        sender(queues, reads, parameters, max_ulpdu),
        receiver(queues, reads, parameters) {}

  bool initiator;
  Reads reads;
  Sender sender;
  Receiver receiver;
};

class IwarpEndpoint final : public soft::Endpoint {
 public:
  // The initiator.
  IwarpEndpoint(io::EventLoop& loop, const io::Address& peer, const EndpointOptions& options)
      : soft::Endpoint(peer, options), loop_(loop), expected_(Type::reply) {
    become_ready("iwarp", loop);
  }

  // The responder.
  IwarpEndpoint(io::EventLoop& loop, const io::Address& peer, const EndpointOptions& options,
                io::FileDescriptor socket)
      : soft::Endpoint(peer, options), loop_(loop), expected_(Type::request) {
    adopt(std::move(socket));
    socket_->ignore_abandoned_data();
  }

  void establish(std::span<const std::byte> private_data) override {
    if (failed()) return;
    set_state(State::connecting);
    guarded([&] {
      if (expected_ == Type::reply) own_ = make_request(options(), options().mpa_revision);
      own_.private_data.assign(private_data.begin(), private_data.end());
      if (expected_ == Type::reply) return dial();
      send_startup();
      start_stream();
    });
  }

  void flush() override {
    while (!key_requests().empty()) run_next_key_request();
    if (!stream_ || failed() || !(stream_->initiator || stream_->receiver.heard_from_peer()))
      return;

    Sender& sender = stream_->sender;
    flush_was_cut_short_ = false;
    for (int round = 0; round < writes_per_flush; ++round) {
      std::error_code error;
      const std::span<iovec> pieces = sender.prepare(error);
      if (error) return terminate(error, sender.terminate_body());
      // What is left may be waiting behind an RDMA Read.
      if (pieces.empty()) return void(flush_was_cut_short_ = !transfers().empty());

      ++counters().doorbells;
      const std::size_t sent = socket().send(pieces, error);
      if (error) {
        receive(*stream_);  // the peer may have sent a Terminate that says why
        return disconnect(error);
      }
      sender.commit(sent);
      if (sender.blocked()) return;
    }
    flush_was_cut_short_ = true;
    wake();
  }

  void arm() override {
    if (!socket_ || state() == State::ready) return;
    if (dialling_ || (stream_ && stream_->sender.blocked())) socket_->await_writable();
    if (!dialling_) socket_->await_readable();
  }

  bool sends_at_once() const noexcept override {
    return stream_ && !failed() && !stream_->sender.blocked() && !flush_was_cut_short_;
  }

  bool delivered() const noexcept override { return !socket_ || socket_->delivered(); }

  bool terminated_by_peer() const noexcept override {
    return stream_ && stream_->receiver.got_terminate();
  }

  bool shrink() noexcept override {
    if (!stream_) return false;
    stream_->sender.shrink();
    return stream_->receiver.shrink() && !has_completions() &&
           domain()->pinning() == Pinning::on_demand;
  }

  void expect_bulk(bool expected) override { expect_bulk_ = expected; }

  std::optional<std::uint8_t> tos() const override {
    return socket_ ? socket_->tos() : std::nullopt;
  }

 private:
  void progress() override {
    if (failed()) return;
    if (stream_) return receive(*stream_);
    if (state() != State::ready) guarded([this] { continue_startup(); });
  }

  void on_disconnect() override {
    // Otherwise the kernel would go on trying to deliver the calls that have been given up.
    if (socket_ && expected_ == Type::reply && failure() == std::errc::timed_out)
      socket_->reset_on_close();
    socket_.reset();
    if (!stream_) return;
    stream_->sender.abandon();
    stream_->receiver.abandon();
  }

  io::Socket& socket() { return *socket_; }

  void adopt(io::FileDescriptor descriptor) {
    socket_ = std::make_unique<io::Socket>(loop_, std::move(descriptor), [this] { wake(); });
  }

  void dial() {
    adopt(io::Socket::start_connecting(peer(), options().tos, options().source));
    dialling_ = true;
    wake();
  }

  // A new socket's buffer always has room for a start-up frame.
  void send_startup() {
    std::vector<std::byte> bytes = encode(own_);
    iovec piece{bytes.data(), bytes.size()};
    std::error_code error;
    if (socket().send({&piece, 1}, error) != bytes.size()) {
      throw_if(error ? error : make_error(Errc::connection_lost));
    }
  }

  void continue_startup() {
    std::error_code error;
    if (dialling_) {
      dialling_ = !socket().finish_connecting(peer(), error);
      throw_if(error);
      if (dialling_) return;
      send_startup();
    }
    // Reads no further than the start-up frame, because the first FPDU may be right behind it.
    while (const std::size_t missing = missing_bytes(expected_, startup_)) {
      const std::size_t had = startup_.size();
      startup_.resize(had + missing);
      iovec piece{&startup_[had], missing};
      startup_.resize(had + socket().receive({&piece, 1}, error));
      if (error) return on_startup_cut_short(error);
      if (startup_.size() == had) return;
    }
    on_startup_frame(decode(expected_, startup_));
  }

  void on_startup_cut_short(std::error_code error) {
    if (expected_ == Type::request) return disconnect(error);
    // Closing is how a revision 1 responder answers an enhanced request (RFC 6581 section 10).
    if (own_.revision == 2 && startup_.empty()) {
      own_.revision = 1;
      own_.enhancements.reset();
      return dial();
    }
    throw_error(Errc::handshake_failed,
                peer().to_string() +
                    " closed the connection during the iWARP handshake; check that this is the "
                    "server's RDMA port, and that the server allows this client");
  }

  void on_startup_frame(const StartupFrame& frame) {
    set_peer_private_data(frame.private_data);
    if (expected_ == Type::reply) {
      if (frame.rejected) throw_if(io::connect_error(peer(), errno_error(ECONNREFUSED)));
      parameters_ = agree(own_, frame, options());
      return start_stream();
    }
    own_ = make_reply(frame, options());
    if (own_.rejected) send_startup();
    parameters_ = agree(own_, frame, options());
    become_ready("iwarp", loop_);
  }

  void start_stream() {
    stream_ = std::make_unique<Stream>(*this, parameters_, max_ulpdu(socket().segment_size()));
    set_state(State::established);
  }

  void receive(Stream& stream) {
    Receiver& receiver = stream.receiver;
    for (int round = 0; round < reads_per_poll && !has_completions(); ++round) {
      const std::span<iovec> pieces = receiver.prepare(expect_bulk_);
      if (pieces.empty()) return terminate(receiver.failure(), receiver.terminate_body());
      std::size_t room = 0;
      for (const iovec& piece : pieces) room += piece.iov_len;

      std::error_code error;
      const std::size_t size = socket().receive(pieces, error);
      if (error) return disconnect(error);
      if (size == 0) return;
      wake();
      if (!receiver.commit(size)) return terminate(receiver.failure(), receiver.terminate_body());
      if (size < room) return;
    }
  }

  // The Terminate is best effort: the connection ends whether or not it can be sent.
  void terminate(std::error_code reason, std::span<const std::byte> body) {
    if (!body.empty()) {
      std::error_code ignored;
      const std::span<iovec> frame = stream_->sender.prepare_terminate(body);
      if (!frame.empty()) socket().send(frame, ignored);
    }
    disconnect(reason);
  }

  io::EventLoop& loop_;
  std::unique_ptr<io::Socket> socket_;

  Type expected_;
  bool dialling_ = false;
  StartupFrame own_;
  std::vector<std::byte> startup_;  // as much of the peer's frame as has come
  MpaParameters parameters_;

  std::unique_ptr<Stream> stream_;
  bool expect_bulk_ = false;
  bool flush_was_cut_short_ = false;
};

class IwarpListener final : public Listener {
 public:
  IwarpListener(io::EventLoop& loop, const io::Address& address, std::optional<std::uint8_t> tos,
                Placement place)
      : acceptor_(loop, address, tos,
                  [place = std::move(place)](io::FileDescriptor socket, const io::Address& peer) {
                    place().adopt(peer,
                                  [&](io::EventLoop& target_loop, const EndpointOptions& options) {
                                    return std::make_unique<IwarpEndpoint>(
                                        target_loop, peer, options, std::move(socket));
                                  });
                  }) {}

  io::Address address() const override { return acceptor_.address(); }

 private:
  io::Acceptor acceptor_;
};

}  // namespace

std::unique_ptr<Endpoint> connect(io::EventLoop& loop, const io::Address& peer,
                                  const EndpointOptions& options) {
  return std::make_unique<IwarpEndpoint>(loop, peer, options);
}

std::unique_ptr<Listener> listen(io::EventLoop& loop, const io::Address& address,
                                 std::optional<std::uint8_t> tos, Placement place) {
  return std::make_unique<IwarpListener>(loop, address, tos, std::move(place));
}

}  // namespace keyhole::fabric::iwarp
