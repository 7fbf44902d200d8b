#pragma once

// What the two contenders that are not NFS share: a connection, and a server's work on the file.

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include "keyhole/bench/peers/contender.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/address.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::bench {

/// Both ends of a TCP connection over loopback. They block.
struct TcpPair {
  TcpPair() {
    const io::FileDescriptor listener(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    for (const int end : {client.get(), listener.get()}) {  // as Keyhole sets them
      ::setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      ::setsockopt(end, IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
    }
    const io::Address any_port = io::Address::loopback();
    auto* const bound = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (::bind(listener.get(), any_port.data(), any_port.size()) != 0 ||
        ::listen(listener.get(), 1) != 0 || ::getsockname(listener.get(), bound, &size) != 0 ||
        ::connect(client.get(), bound, size) != 0) {
      throw_errno("cannot connect over loopback");
    }
    server = io::FileDescriptor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  }

  sockaddr_in address{};
  io::FileDescriptor client{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  io::FileDescriptor server;
};

inline io::FileDescriptor open_for_io(const std::filesystem::path& path) {
  io::FileDescriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) throw_errno("cannot open " + path.string());
  return file;
}

inline void perform(int file, const Io& io) {
  const auto offset = static_cast<off_t>(io.offset);
  struct stat status{};
  const ssize_t moved = io.operation == Operation::read
                            ? ::pread(file, io.memory.data(), io.memory.size(), offset)
                        : io.operation == Operation::write
                            ? ::pwrite(file, io.memory.data(), io.memory.size(), offset)
                            : ::fstat(file, &status);
  if (std::cmp_not_equal(moved, io.memory.size())) throw_errno("an I/O failed or was short");
}

}  // namespace keyhole::bench
