// The physical limit: the file I/O, a CRC on each side and polled TCP, in batches, and nothing
// else. It has no protocol, checks no rights, sends no attributes, and leaves data where it
// arrives.

#include <poll.h>
#include <sched.h>

#include <cstring>

#include "keyhole/bench/peers/plain_io.hpp"
#include "keyhole/registration/pages.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/mpa.hpp"

namespace keyhole::bench {
namespace {

constexpr std::size_t batch_messages = 16;
constexpr std::size_t batch_bytes = 128 * KiB;

struct Header {
  Io* io = nullptr;  // the client's, which the server only echoes
  std::uint64_t offset = 0;
  Operation operation = Operation::read;
  std::uint32_t size = 0;
  std::uint32_t payload_size = 0;
  std::array<std::byte, 4> crc{};
};

struct Message {
  Header header;
  Extent payload;
};

fabric::iwarp::FrameCrc crc_of(Extent payload) {
  fabric::iwarp::FrameCrc crc(true);
  crc.add(payload);
  return crc;
}

class Stream {
 public:
  explicit Stream(int socket) : socket_(socket) {}

  /// `payload` must stay until flush().
  void queue(Header header, Extent payload) {
    header.payload_size = static_cast<std::uint32_t>(payload.size());
    crc_of(payload).store(header.crc.data());
    headers_.at(queued_) = header;
    pieces_.push_back({&headers_[queued_++], sizeof header});
    if (!payload.empty()) pieces_.push_back({payload.data(), payload.size()});
    queued_bytes_ += payload.size();
    if (queued_ == batch_messages || queued_bytes_ >= batch_bytes) flush();
  }
  std::size_t queued_bytes() const noexcept { return queued_bytes_; }

  void flush() {
    const msghdr message{.msg_iov = pieces_.data(), .msg_iovlen = pieces_.size()};
    const std::size_t size = queued_bytes_ + (queued_ * sizeof(Header));
    if (size != 0 && std::cmp_not_equal(::sendmsg(socket_, &message, MSG_NOSIGNAL), size))
      throw_errno("cannot send");
    pieces_.clear();
    queued_ = queued_bytes_ = 0;
  }

  /// The next message, if it has arrived whole. It is valid until receive().
  std::optional<Message> next() {
    if (end_ - begin_ < sizeof(Header) || end_ - begin_ < message_size()) return std::nullopt;
    Message message;
    std::memcpy(&message.header, &input_.bytes()[begin_], sizeof(Header));
    message.payload = input_.bytes().subspan(begin_ + sizeof(Header), message.header.payload_size);
    begin_ += message_size();
    if (!crc_of(message.payload).matches(message.header.crc.data()))
      throw std::runtime_error("a CRC is wrong");
    return message;
  }

  /// Waits for more data. It polls, and sleeps only once another contender must be running.
  void receive() {
    if (begin_ != 0) std::memmove(input_.bytes().data(), &input_.bytes()[begin_], end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    const std::size_t wanted =
        std::max(batch_bytes, end_ < sizeof(Header) ? 0 : message_size()) - end_;
    for (int tries = 0;; ++tries) {
      const ssize_t size =
          ::recv(socket_, &input_.bytes()[end_], wanted, tries < most_polls ? MSG_DONTWAIT : 0);
      if (size == 0 || (size < 0 && errno != EAGAIN))
        throw std::runtime_error("the connection was lost");
      end_ += static_cast<std::size_t>(std::max<ssize_t>(size, 0));
      if (size > 0) return;
      ::sched_yield();  // in case the other end is on this core
    }
  }

 private:
  static constexpr int most_polls = 2000;

  std::size_t message_size() const noexcept {
    Header header;
    std::memcpy(&header, &input_.bytes()[begin_], sizeof header);
    return sizeof header + header.payload_size;
  }

  int socket_;
  std::array<Header, batch_messages> headers_;
  std::vector<iovec> pieces_;
  std::size_t queued_ = 0;
  std::size_t queued_bytes_ = 0;
  Pages input_{2 * MiB};
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

void serve(int socket, const std::filesystem::path& path) {
  const io::FileDescriptor file = open_for_io(path);
  const Pages output(2 * MiB);
  for (Stream stream(socket);; stream.flush()) {
    stream.receive();
    while (const std::optional<Message> call = stream.next()) {
      const bool reads = call->header.operation == Operation::read;
      const Extent result =
          output.bytes().subspan(stream.queued_bytes(), reads ? call->header.size : 0);
      perform(file.get(),
              {call->header.operation, call->header.offset, reads ? result : call->payload});
      stream.queue(call->header, result);
    }
  }
}

class Bare final : public Contender {
 public:
  explicit Bare(const std::filesystem::path& file)
      : server_([&] { serve(pair_.server.get(), file); }) {
    pair_.server = {};
  }

  pid_t server() const override { return server_.pid(); }

  void start(Io& io) override {
    stream_.queue({&io, io.offset, io.operation, static_cast<std::uint32_t>(io.memory.size())},
                  io.operation == Operation::write ? io.memory : Extent());
  }

  void reap(std::vector<Io*>& ended) override {
    stream_.flush();
    for (std::size_t count = 0; count < batch_messages;) {
      const std::optional<Message> reply = stream_.next();
      if (!reply && count > 0) return;
      if (!reply) {
        stream_.receive();
        continue;
      }
      const Extent first_word =
          reply->payload.first(std::min(reply->payload.size(), sizeof(std::uint64_t)));
      std::ranges::copy(first_word, reply->header.io->memory.begin());
      ended.push_back(reply->header.io);
      ++count;
    }
  }

 private:
  TcpPair pair_;
  Child server_;
  Stream stream_{pair_.client.get()};
};

}  // namespace

std::unique_ptr<Contender> bare_contender(const std::filesystem::path& file) {
  return std::make_unique<Bare>(file);
}

}  // namespace keyhole::bench
