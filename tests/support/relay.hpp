#pragma once

#include <list>

#include "keyhole/rpcrdma/io/os/socket.hpp"
#include "support/data.hpp"

namespace keyhole::test {

/// Passes TCP connections on to a server, and lets a test see and change their bytes.
class Relay : NonMovable {
 public:
  /// Gets the bytes as they come, and how many came before them on their connection.
  using Filter = std::function<void(Extent bytes, std::size_t position)>;

  Relay(io::EventLoop& loop, const io::Address& server)
      : acceptor_(loop, io::Address::loopback(), std::nullopt,
                  [this, &loop, server](io::FileDescriptor client, const io::Address& peer) {
                    clients.push_back(peer);
                    links_.emplace_back(*this, loop, std::move(client), server);
                  }),
        tick_(loop, [this] { pump(); }) {
    pump();
  }

  std::uint16_t port() const { return acceptor_.address().port(); }
  /// Drops every connection, and what it has yet to pass on.
  void cut() { cut_ = true; }

  Filter to_server;
  Filter to_client;
  std::vector<io::Address> clients;

 private:
  struct Stream {
    // Returns false once it has ended.
    bool move(io::Socket& from, io::Socket& to, const Filter& filter, const bool& cut) {
      std::error_code error;
      for (std::size_t moved = 1; moved > 0 && !error;) {
        if (held.empty()) {
          held.resize(256 * KiB);
          iovec room{held.data(), held.size()};
          held.resize(from.receive({&room, 1}, error));
          if (filter && !held.empty()) filter(held, position);
          position += held.size();
        }
        if (cut || held.empty()) break;
        iovec piece{held.data(), held.size()};
        moved = to.send({&piece, 1}, error);
        held.erase(held.begin(), held.begin() + static_cast<std::ptrdiff_t>(moved));
      }
      return !error && !cut;
    }

    Bytes held;
    std::size_t position = 0;
  };

  struct Link {
    Link(Relay& relay, io::EventLoop& loop, io::FileDescriptor accepted, const io::Address& address)
        : owner(relay),
          client(loop, std::move(accepted), [] {}),
          server(loop, io::Socket::start_connecting(address, std::nullopt), [] {}) {}

    bool move() {
      return calls.move(client, server, owner.to_server, owner.cut_) &&
             replies.move(server, client, owner.to_client, owner.cut_);
    }

    Relay& owner;
    io::Socket client;
    io::Socket server;
    Stream calls;
    Stream replies;
  };

  void pump() {
    links_.remove_if([](Link& link) { return !link.move(); });
    if (std::exchange(cut_, false)) links_.clear();
    tick_.expire_after(std::chrono::microseconds(200));
  }

  io::Acceptor acceptor_;
  std::list<Link> links_;
  Timer tick_;
  bool cut_ = false;
};

}  // namespace keyhole::test
