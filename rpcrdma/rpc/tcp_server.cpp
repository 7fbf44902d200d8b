#include "keyhole/rpcrdma/rpc/tcp_server.hpp"

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/recycler.hpp"
#include "keyhole/rpcrdma/rpc/record_stream.hpp"

namespace keyhole::rpc {
namespace {

// Beyond this the socket is not read, which is TCP's form of running out of credits.
constexpr std::size_t max_calls = 32;

// Never shrinks, because growing again would clear the memory again.
Extent at_least(std::vector<std::byte>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return Extent(buffer).first(size);
}

}  // namespace

class TcpServer::Connection final : public ServerConnection, io::Poller {
 public:
  Connection(TcpServer& server, io::FileDescriptor socket, const io::Address& peer)
      : Poller(server.loop_, server.options_.poll),
        server_(server),
        peer_(peer),
        stream_(server.loop_, std::move(socket), server.options_.max_message, *this),
        trim_(server.loop_, [this] { trim(); }) {
    wake();
  }

  void drain() override {
    draining_ = true;
    if (exchanges_.on_loan() == 0 && !stream_.failure() && stream_.socket().delivered()) {
      stream_.fail(errno_error(ECANCELED));
    }
  }

 private:
  class Exchange final : public ServerCall {
   public:
    explicit Exchange(Connection& connection) : connection_(connection) {}

    const io::Address& peer() const noexcept override { return connection_.peer_; }
    bool over_rdma() const noexcept override { return false; }

    xdr::Bytes keep(xdr::Bytes record) {
      const Extent copy = at_least(call_, record.size());
      std::ranges::copy(record, copy.begin());
      return copy;
    }

    Extent answer;
    std::uint64_t end = 0;  // of the answer, in the stream

   private:
    Extent reply_buffer(std::size_t wanted) override {
      return at_least(reply_, std::min(wanted, connection_.server_.options_.max_message));
    }

    void send(std::optional<Extent> encoded) override {
      if (!encoded) {
        reject(Rejection::system_error);
        return reply();
      }
      answer = *encoded;
      connection_.on_answered(*this);
    }

    Connection& connection_;
    std::vector<std::byte> call_;
    std::vector<std::byte> reply_;
  };

  bool takes_calls() const noexcept { return !draining_ && exchanges_.on_loan() < max_calls; }

  void poll() override {
    for (bool first = true; takes_calls(); first = false) {
      const auto record = first ? stream_.receive() : stream_.next_buffered();
      if (!record) break;
      Exchange& exchange = exchanges_.take(*this);
      ++with_services_;
      took_call_ = true;
      server_.dispatcher_.dispatch(exchange, exchange.keep(*record), false);
      wake();
    }
    if (stream_.failure() && with_services_ == 0) {
      if (server_.options_.on_closed) server_.options_.on_closed(peer_, stream_.failure());
      server_.connections_.retire(*this);
    }
  }

  void on_answered(Exchange& exchange) {
    --with_services_;
    answered_.push(&exchange);
    wake();
  }

  void flush() override {
    while (!answered_.empty() && stream_.can_send(1)) {
      Exchange* exchange = answered_.pop();
      exchange->end = stream_.add_record({&exchange->answer, 1});
      sending_.push(exchange);
    }
    stream_.flush();
    while (!sending_.empty() && sending_.front()->end <= stream_.sent()) {
      exchanges_.give_back(*sending_.pop());
      wake();
    }
  }

  void arm() override {
    stream_.arm(takes_calls());
    if (!trim_.running()) trim_.expire_after(std::chrono::seconds(1));
  }

  // Buffers grow to the largest call, so a connection that has gone quiet gives them back.
  void trim() {
    if (std::exchange(took_call_, false) || exchanges_.on_loan() > 0)
      return trim_.expire_after(std::chrono::seconds(1));
    exchanges_ = {};
  }

  TcpServer& server_;
  io::Address peer_;
  Recycler<Exchange> exchanges_;
  std::size_t with_services_ = 0;
  Fifo<Exchange*> answered_;
  Fifo<Exchange*> sending_;
  RecordStream stream_;
  Timer trim_;
  bool took_call_ = false;
  bool draining_ = false;
};

TcpServer::TcpServer(io::EventLoop& loop, const Dispatcher& dispatcher, ServerOptions options)
    : loop_(loop), dispatcher_(dispatcher), options_(std::move(options)), connections_(loop) {}

io::Address TcpServer::listen(const io::Address& address, Placement place) {
  const auto hand_over = [this, place = std::move(place)](io::FileDescriptor socket,
                                                          const io::Address& peer) {
    TcpServer& server = place ? place() : *this;
    server.loop_.exclusively([&] { server.accept(std::move(socket), peer); });
  };
  return acceptors_.emplace_back(loop_, address, std::nullopt, hand_over).address();
}

void TcpServer::drain(std::function<void()> on_done) {
  acceptors_.clear();
  connections_.drain(std::move(on_done));
}

void TcpServer::accept(io::FileDescriptor socket, const io::Address& peer) {
  if (options_.admit && !options_.admit(peer)) return;
  try {
    connections_.add(std::make_unique<Connection>(*this, std::move(socket), peer));
  } catch (const std::system_error& failure) {
    if (options_.on_closed) options_.on_closed(peer, failure.code());
  }
}

}  // namespace keyhole::rpc
