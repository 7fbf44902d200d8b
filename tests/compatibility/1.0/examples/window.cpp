// window [ADDRESS]: registers a region, then allocates, binds and revokes a memory window over it.
// With this machine's address on an RDMA device it runs there, and otherwise on `iwarp`.

#include <iostream>
#include <keyhole/registration/pages.hpp>
#include <keyhole/registration/window.hpp>
#include <keyhole/rpcrdma/fabric/testbed.hpp>

using namespace keyhole;

void show(fabric::Testbed& testbed) {
  // The costly step, done once. The region itself gives the peer nothing.
  const Pages memory(MiB);
  const Region region(testbed.domain(), memory.bytes(), Access::local_write | Access::bind);

  // Binding and revoking are work requests, with no system call on an adapter.
  Window window(testbed.domain(), WindowType::narrow);
  const Extent opening = memory.bytes().subspan(4096, 6);
  const RemoteSlice key = window.bind(testbed.queue(), region, opening, Access::remote_write);

  const auto peer_writes = [&](std::string_view word) {
    const bool honoured = testbed.peer_writes(std::as_bytes(std::span(word)), key);
    const std::string_view held(reinterpret_cast<const char*>(opening.data()), opening.size());
    std::cout << "writing '" << word << "' is " << (honoured ? "honoured" : "refused")
              << ", and the memory holds '" << held << "'\n";
  };

  peer_writes("bound!");
  window.invalidate(testbed.queue());
  peer_writes("stale!");
}

int main(int argc, char** argv) try {
  const auto address = argc > 1 ? io::Address::parse(argv[1]) : io::Address::loopback();
  if (!address) throw std::invalid_argument("usage: window [IP-ADDRESS]");
  fabric::Testbed testbed(argc > 1 ? fabric::Kind::verbs : fabric::Kind::iwarp, *address);
  show(testbed);
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
